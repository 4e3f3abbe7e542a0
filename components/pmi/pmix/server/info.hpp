// libpmix's arrays of keyed values, from C++.
#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include <muster/error.hpp>
#include <span>
#include <vector>

namespace muster::pmix {

inline void require(pmix_status_t status, const char* call) {
  if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED)
    throw Error(concat(call, " failed: ", PMIx_Error_string(status)));
}

inline pmix_proc_t proc_named(std::string_view job, pmix_rank_t rank) {
  pmix_proc_t proc{.rank = rank};
  job.copy(proc.nspace, PMIX_MAX_NSLEN);
  return proc;
}

/// Owns its values, which are copies of what it is given.
class InfoArray {
 public:
  InfoArray() = default;
  InfoArray(const InfoArray&) = delete;
  InfoArray& operator=(const InfoArray&) = delete;
  ~InfoArray() {
    for (pmix_info_t& item : items_) PMIx_Value_destruct(&item.value);
  }

  InfoArray& add(const char* key, const void* value, pmix_data_type_t type) {
    require(PMIx_Info_load(&items_.emplace_back(), key, value, type), "PMIx_Info_load");
    return *this;
  }
  InfoArray& text(const char* key, const std::string& value) { return add(key, value.c_str(), PMIX_STRING); }
  InfoArray& number(const char* key, std::uint32_t value) { return add(key, &value, PMIX_UINT32); }
  InfoArray& small_number(const char* key, std::uint16_t value) { return add(key, &value, PMIX_UINT16); }
  InfoArray& rank(const char* key, pmix_rank_t value) { return add(key, &value, PMIX_PROC_RANK); }
  InfoArray& flag(const char* key, bool value = true) { return add(key, &value, PMIX_BOOL); }
  InfoArray& array(const char* key, InfoArray& value) {
    const pmix_data_array_t view{PMIX_INFO, value.size(), value.data()};
    return add(key, &view, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return items_.data(); }
  std::size_t size() const { return items_.size(); }

 private:
  std::vector<pmix_info_t> items_;
};

using Infos = std::span<const pmix_info_t>;

/// The value of that key, if it has that type.
inline const pmix_value_t* find_value(Infos infos, std::string_view key, pmix_data_type_t type) {
  for (const pmix_info_t& info : infos) {
    if (info.key == key && info.value.type == type) return &info.value;
  }
  return nullptr;
}

inline std::string find_text(Infos infos, std::string_view key, const std::string& otherwise = {}) {
  const pmix_value_t* value = find_value(infos, key, PMIX_STRING);
  return value != nullptr && value->data.string != nullptr ? value->data.string : otherwise;
}

}  // namespace muster::pmix
