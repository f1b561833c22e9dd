// Exports that look right and are not, and the lookup by version that can lead to them.
#include <dlfcn.h>

#include "call.hpp"

namespace stand_in {
namespace {

struct Revision {
    const char* base_name;
    int since;
};

constexpr Revision kSecondRevisions[] = {
    {"cuCtxGetDevice", 13000},  {"cuCtxPopCurrent", 4000},
    {"cuCtxPushCurrent", 4000}, {"cuDevicePrimaryCtxRelease", 11000},
    {"cuEventDestroy", 4000},   {"cuEventElapsedTime", 12080},
    {"cuStreamGetCtx", 12050},
};
constexpr std::uint64_t kPerThreadVariant = 2;

void* exported(const std::string& name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name.c_str());
}

Result look_up(const char* caller, std::string name, void** address, int version,
               std::uint64_t flags) {
    *address = nullptr;
    const auto check_version = [&](Call&) {
        require(version <= world().options.driver_version, kInvalidValue);
    };
    if (const Result result = serve(caller, check_version, Needs::kNothing)) return result;
    for (const Revision& revision : kSecondRevisions) {
        if (name == revision.base_name && version >= revision.since) name += "_v2";
    }
    if (flags & kPerThreadVariant) *address = exported(name + "_ptsz");
    if (!*address) *address = exported(name);
    return kSuccess;
}

Result spring_trap(const char* name) {
    const std::lock_guard lock(world().mutex);
    log_violation("wrong_symbol", name);
    return kUnknown;
}

}  // namespace

EXPORT Result cuGetProcAddress(const char* name, void** address, int version, std::uint64_t flags) {
    return look_up(__func__, name, address, version, flags);
}

EXPORT Result cuGetProcAddress_v2(const char* name, void** address, int version,
                                  std::uint64_t flags, int* not_found) {
    const Result result = look_up(__func__, name, address, version, flags);
    if (not_found) *not_found = !*address;
    return result;
}

#define TRAP(name) \
    EXPORT Result name() { return spring_trap(#name); }

TRAP(cuCtxGetDevice_v2)
TRAP(cuCtxPopCurrent)
TRAP(cuCtxPushCurrent)
TRAP(cuDevicePrimaryCtxRelease)
TRAP(cuEventDestroy)
TRAP(cuEventRecord_ptsz)
TRAP(cuEventRecordWithFlags_ptsz)
TRAP(cuStreamGetCtx_ptsz)
TRAP(cuStreamGetId_ptsz)
TRAP(cuStreamIsCapturing_ptsz)

}  // namespace stand_in
