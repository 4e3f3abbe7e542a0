// libpmix's arrays of keyed values, from C++.
#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include <muster/codec.hpp>
#include <muster/loop.hpp>
#include <span>
#include <vector>

namespace muster::pmix {

struct Free {
  void operator()(char* text) const { std::free(text); }  // NOLINT(*-no-malloc)
};
using CString = std::unique_ptr<char, Free>;

inline void require(pmix_status_t status, const char* call) {
  if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED)
    throw Error(concat(call, " failed: ", PMIx_Error_string(status)));
}

inline pmix_proc_t proc_named(std::string_view job, pmix_rank_t rank) {
  pmix_proc_t proc{.rank = rank};
  job.copy(proc.nspace, PMIX_MAX_NSLEN);
  return proc;
}

inline std::vector<std::string> strings_of(char** list) {
  std::vector<std::string> strings;
  for (; list != nullptr && *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

/// Returns once the library's thread has done all that it was given before.
inline void await_library() { PMIx_server_register_resources(nullptr, 0, nullptr, nullptr); }

/// For unpacking.
inline pmix_data_buffer_t buffer_over(Bytes& packed) {
  return {packed.data(), packed.data() + packed.size(), packed.data(), packed.size(), packed.size()};
}

using Infos = std::span<const pmix_info_t>;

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

  InfoArray& procs(const char* key, std::span<pmix_proc_t> value) {
    const pmix_data_array_t view{PMIX_PROC, value.size(), value.data()};
    return add(key, &view, PMIX_DATA_ARRAY);
  }
  InfoArray& bytes(const char* key, Bytes value) {
    const pmix_byte_object_t view{value.data(), value.size()};
    return add(key, &view, PMIX_BYTE_OBJECT);
  }
  InfoArray& copy(const pmix_info_t& item) {
    require(PMIx_Info_xfer(&items_.emplace_back(), &item), "PMIx_Info_xfer");
    return *this;
  }

  /// For another server of the DVM. pack() and unpack() throw if libpmix fails.
  Bytes pack() {
    pmix_data_buffer_t buffer{};
    const auto status = items_.empty()
                            ? PMIX_SUCCESS
                            : PMIx_Data_pack(nullptr, &buffer, data(), static_cast<std::int32_t>(size()), PMIX_INFO);
    const CString owner(buffer.base_ptr);
    require(status, "PMIx_Data_pack");
    return encode(size()).append(BytesView(buffer.base_ptr, buffer.bytes_used));
  }
  /// Adds what pack() gave.
  void unpack(BytesView packed) {
    Reader reader(packed);
    auto count = static_cast<std::int32_t>(reader.read<std::size_t>());
    if (count == 0) return;
    Bytes rest(reader.rest());
    pmix_data_buffer_t buffer = buffer_over(rest);
    items_.resize(size() + count);
    require(PMIx_Data_unpack(nullptr, &buffer, &items_[size() - count], &count, PMIX_INFO), "PMIx_Data_unpack");
  }

  Infos view() const { return items_; }
  pmix_info_t* data() { return items_.data(); }
  std::size_t size() const { return items_.size(); }

 private:
  std::vector<pmix_info_t> items_;
};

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

inline bool is_true(const pmix_info_t& info) {
  return info.value.type == PMIX_UNDEF || (info.value.type == PMIX_BOOL && info.value.data.flag);
}

inline bool has_flag(Infos infos, std::string_view key) {
  return std::ranges::any_of(infos, [key](const pmix_info_t& info) { return info.key == key && is_true(info); });
}

/// The standard makes such values ints, but programs use whatever integer type they have at hand. 0 if the key is
/// missing or has another type.
inline std::int64_t find_number(Infos infos, std::string_view key) {
  const auto info = std::ranges::find_if(infos, [key](const pmix_info_t& one) { return one.key == key; });
  switch (info == infos.end() ? PMIX_UNDEF : info->value.type) {
    case PMIX_INT:
    case PMIX_INT32:
      return info->value.data.int32;
    case PMIX_UINT:
    case PMIX_UINT32:
      return info->value.data.uint32;
    case PMIX_SIZE:
      return static_cast<std::uint32_t>(info->value.data.size);
    default:
      return 0;
  }
}

/// 0 for none.
inline Duration limit_in(Infos directives) {
  return std::chrono::seconds(std::max<std::int64_t>(find_number(directives, PMIX_TIMEOUT), 0));
}

/// Answers an upcall with the array, which is freed when libpmix releases it.
inline void lend(std::unique_ptr<InfoArray> array, pmix_status_t status, pmix_info_cbfunc_t done, void* context) {
  InfoArray* lent = array.release();
  auto give_back = [](void* owned) { std::unique_ptr<InfoArray>(static_cast<InfoArray*>(owned)).reset(); };
  done(status, lent->data(), lent->size(), context, give_back, lent);
}

}  // namespace muster::pmix
