// A name as Python enters and leaves it: the hot path, and the way to the runtime's slow one.
#pragma once

#include "bindings/python/cpython.hpp"
#include "bindings/python/runtime_link.hpp"

namespace scopeline::detail {

struct SiteOptions {
    bool starts_recording;
    Device device;
    PyObject* stream = nullptr;  // as the user gave it
    cuda::StreamChoice choice{};
    PyObject* category = nullptr;  // bytes
    bool is_automatic = false;
    bool is_phase = false;  // see Target
    std::optional<Parent> parent{};
};

// Whether an automatic session wants phases timed on the GPU, which the program is using.
inline Relaxed<bool> phases_are_on_gpu;

// Calling a site enters its scope, so it serves as the guard's bound __enter__.
struct Site {
    PyObject base;
    vectorcallfunc enter;
    Relaxed<int64_t> open_calls;  // recorded or not; only a hint, which threads may race on
    Name name;                    // the text is that of `bytes`
    PyObject* bytes;
    PyObject* text;
    SiteOptions options;
    unsigned long creator;  // the thread
};

void create_site_type();
// A new reference, as is the bound __exit__. Both throw.
Site* make_site(PyObject* text, const SiteOptions& options);
PyObject* make_exit(Site& site);

// For methods called on the type, as ExitStack does.
PyObject* enter_unbound(Site& site);
PyObject* exit_unbound(Site& site);

// A token that no other open call has, as long as the object lives.
template <class T>
Owner owner_at(const T* address) {
    static_assert(alignof(T) > token_bit);
    return reinterpret_cast<Owner>(address) | token_bit;
}

// A decorated generator's call is owned by a token, not by a frame. Both return None, or null if an
// interrupt came while they ran Python code.
PyObject* enter_as(Site& site, Owner owner);
PyObject* exit_as(Site& site, Owner owner, Ticks end = 0);

// The same for the usual case of a scope without options, which needs no GIL. False if nothing was
// done.
bool try_enter_as(uint64_t id, Owner owner);
bool try_exit_as(uint64_t id, Owner owner);

// Whether a scope entered now would be recorded, and if so, whether a session wants it described.
enum class Interest { off, timed, described };
Interest current_interest();

}  // namespace scopeline::detail
