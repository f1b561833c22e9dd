// Shared libraries that are found at run time, and never linked.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <cstdlib>

namespace scopeline::detail {

// Null unless the program has loaded it.
inline void* loaded_library(const char* name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
}

inline void* load_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); }

inline void* load_library_named_by(const char* variable) {
    const char* path = secure_getenv(variable);
    return path && *path ? dlopen(path, RTLD_LAZY) : nullptr;
}

template <class Function>
Function function_in(void* library, const char* name) {
    return reinterpret_cast<Function>(library ? dlsym(library, name) : nullptr);
}

// Changes whenever the process loads another.
inline unsigned long long libraries_loaded() {
    unsigned long long count = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t, void* result) {
            *static_cast<unsigned long long*>(result) = object->dlpi_adds;
            return 1;
        },
        &count);
    return count;
}

}  // namespace scopeline::detail
