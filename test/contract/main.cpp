// muster-contract FILE [--mca NAME VALUE]...: runs a framework's contract suite on one component.
#include <unistd.h>

#include <cstdio>
#include <span>

#include "framework/mca/frameworks.hpp"
#include "framework/mca/jobhook.hpp"
#include "test/contract/subject.hpp"

namespace muster::contract {

namespace {

constexpr int cannot_serve_here = 77;  // "skipped", to Automake and its kin

/// CMocka's tests take no arguments, so what they run on is kept here.
struct Trial {
  std::string file;
  /// It owns a job hook's descriptor.
  mca::Catalog catalog;
  const ComponentDescriptor* descriptor = nullptr;
  test::Values values;
};

Trial& trial() {
  static Trial the_trial;
  return the_trial;
}

void read_arguments(std::span<char*> words) {
  const auto misused = [] {
    return usage_error("usage: muster-contract muster_mca_FRAMEWORK_NAME.so [--mca NAME VALUE]...");
  };
  if (words.size() % 3 != 1 || words[0][0] == '-') throw misused();
  trial().file = words[0];
  for (words = words.subspan(1); !words.empty(); words = words.subspan(3)) {
    if (std::string_view(words[0]) != "--mca") throw misused();
    trial().values.emplace_back(words[1], words[2]);
  }
}

void load_subject() {
  mca::Module& module = trial().catalog.add_file(trial().file);
  trial().descriptor = module.load();
  if (trial().descriptor == nullptr) throw Error(module.unusable(module.failure()));
  if (mca::find_framework(module.framework()) == nullptr)
    throw usage_error(concat("there is no contract suite for the framework ", module.framework()));
}

bool is_hook() { return std::string_view(descriptor().framework) == mca::JobHook::framework; }

/// Throws if the component is broken.
Refusal refusal_to_serve() {
  test::Sandbox sandbox(values());
  equip(sandbox);
  sandbox.registry.check({});
  for (const auto& eligibility : sandbox.registry.assess_all(descriptor().framework)) {
    if (eligibility.state == mca::Eligibility::State::declined) return eligibility.reason;
    if (eligibility.module->name() == descriptor().name && eligibility.state == mca::Eligibility::State::failed)
      throw Error(eligibility.module->unusable(eligibility.reason));
  }
  if (is_hook() && !hook_wants_a_job()) return "it wants no job";
  return std::nullopt;
}

void complain(const Error& error) {
  const auto text = concat("muster-contract: ", error.what(), error.remedy().empty() ? "" : "; ", error.remedy(), '\n');
  (void)std::fputs(text.c_str(), stderr);
}

int run_suite(std::span<char*> words) {
  read_arguments(words);
  load_subject();
  if (const auto refusal = refusal_to_serve()) {
    throw Error(concat("nothing was tested, since the component declines to serve: ", *refusal),
                "give it the parameters and the environment that it needs", cannot_serve_here);
  }
  const std::string_view framework = descriptor().framework;
  const std::string header = concat("muster/", framework, is_hook() ? ".h" : ".hpp");
  return test::run_matching(concat(framework, "_*").c_str(), header.c_str());
}

}  // namespace

const ComponentDescriptor& descriptor() { return *trial().descriptor; }

test::Values values(const test::Values& more) {
  test::Values all = trial().values;
  all.emplace_back(descriptor().framework, descriptor().name);
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

void equip(test::Sandbox& sandbox) {
  sandbox.catalog.add_file(trial().file, mca::Trust::proven);
  for (char** entry = environ; *entry != nullptr; ++entry) sandbox.services.environment.overlay({{*entry}});
}

}  // namespace muster::contract

int main(int count, char** arguments) {
  try {
    return muster::contract::run_suite(std::span(arguments, static_cast<std::size_t>(count)).subspan(1));
  } catch (const muster::Error& error) {
    muster::contract::complain(error);
    return error.status();
  }
}
