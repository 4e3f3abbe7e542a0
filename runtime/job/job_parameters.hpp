// The components of a job that brings parameters of its own to a standing DVM.
#pragma once

#include <memory>

#include "framework/mca/registry.hpp"

namespace muster {

class JobParameters {
 public:
  /// `print` takes what the job's own components log.
  JobParameters(mca::Registry& shared, const std::vector<mca::Setting>& settings,
                std::function<void(const std::string&)> print)
      : shared_(shared) {
    if (settings.empty()) return;
    mca::Settings merged = shared.settings();
    for (const auto& setting : settings) merged.add(setting);
    services_ = std::make_unique<mca::Services>(shared.services());
    services_->print = std::move(print);
    own_ = std::make_unique<mca::Registry>(*services_, shared.catalog(), std::move(merged));
  }

  mca::Registry& registry() const { return own_ ? *own_ : shared_; }

 private:
  mca::Registry& shared_;
  std::unique_ptr<mca::Services> services_;
  std::unique_ptr<mca::Registry> own_;
};

}  // namespace muster
