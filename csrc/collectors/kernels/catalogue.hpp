// Numbers for the scopes, kernels and streams that the process has met. It only grows, to its caps.
#pragma once

#include <mutex>

#include "base/limits.hpp"
#include "session/scope_table.hpp"

namespace scopeline::detail {

struct KernelCatalogue {
    struct Nothing {};

    std::mutex mutex;
    ScopeTable<Nothing> places;  // in which something was launched
    // The scopes around a graph's node, from where its capture began.
    Paths captured;
    std::vector<std::string> captured_categories;
    std::vector<std::string> names{std::string(overflow_name)};  // of kernels
    std::vector<Stream> streams;
};

// Never destroyed, as CUPTI may call back at any time.
KernelCatalogue& kernel_catalogue();

// For one thread, which then seldom needs the lock.
class KernelNumbers {
  public:
    uint32_t of_name(const char* mangled);
    uint32_t of_stream(uint32_t device, uint32_t context, uint32_t stream);

  private:
    using Name = std::pair<const std::string, uint32_t>;
    using StreamKey = std::tuple<uint32_t, uint32_t, uint32_t>;

    uint32_t look_up_stream(uint32_t device, uint32_t context, uint32_t stream);

    std::unordered_map<std::string, uint32_t> names_;
    std::vector<const Name*> by_address_ = std::vector<const Name*>(limits::kernel_names);
    std::map<StreamKey, uint32_t> streams_;
    std::pair<StreamKey, uint32_t> latest_stream_{{none, none, none}, 0};
};

}  // namespace scopeline::detail
