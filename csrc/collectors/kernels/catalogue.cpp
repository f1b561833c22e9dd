#include "collectors/kernels/catalogue.hpp"

#include <cxxabi.h>
#include <cstring>

#include "os/fork.hpp"

namespace scopeline::detail {
namespace {

SCOPELINE_AT_LOAD ResetAfterFork forget_catalogue({[] {
    new (&kernel_catalogue()) KernelCatalogue;
}});

std::string demangled(const char* name) {
    // A plain C name such as "f" would be read as a type.
    const std::unique_ptr<char, void (*)(void*)> text(
        std::strncmp(name, "_Z", 2) ? nullptr
                                    : abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
        std::free);
    return as_text(text ? text.get() : name);
}

}  // namespace

KernelCatalogue& kernel_catalogue() {
    static auto* const instance = new KernelCatalogue;
    return *instance;
}

// An address may hold another name once its module has been unloaded.
uint32_t KernelNumbers::of_name(const char* mangled) {
    const Name*& known = by_address_[mixed(0, uintptr_t(mangled)) % limits::kernel_names];
    if (known && std::strcmp(known->first.c_str(), mangled) == 0) return known->second;
    auto name = names_.find(mangled);
    if (name == names_.end()) {
        if (names_.size() >= limits::kernel_names) return 0;
        KernelCatalogue& catalogue = kernel_catalogue();
        const std::lock_guard lock(catalogue.mutex);
        catalogue.names.push_back(demangled(mangled));
        name = names_.emplace(mangled, uint32_t(catalogue.names.size() - 1)).first;
    }
    known = &*name;
    return name->second;
}

uint32_t KernelNumbers::of_stream(uint32_t device, uint32_t context, uint32_t stream) {
    if (const StreamKey key(device, context, stream); key != latest_stream_.first)
        latest_stream_ = {key, look_up_stream(device, context, stream)};
    return latest_stream_.second;
}

uint32_t KernelNumbers::look_up_stream(uint32_t device, uint32_t context, uint32_t stream) {
    auto known = streams_.find({device, context, stream});
    if (known != streams_.end()) return known->second;
    const bool is_full = streams_.size() >= limits::kernel_streams;
    const auto key = is_full ? std::tuple(device, none, none) : std::tuple(device, context, stream);
    if ((known = streams_.find(key)) != streams_.end()) return known->second;
    KernelCatalogue& catalogue = kernel_catalogue();
    const std::lock_guard lock(catalogue.mutex);
    const std::string name = is_full ? "other streams" : "stream " + std::to_string(stream);
    catalogue.streams.push_back({int32_t(device), "gpu " + std::to_string(device) + ", " + name});
    return streams_[key] = uint32_t(catalogue.streams.size() - 1);
}

}  // namespace scopeline::detail
