// The C functions that begin and end scopes, and count in them.
#include "session/scopes.hpp"

#include <cstring>

#include "base/error_boundary.hpp"
#include "collectors/counts/count_collector.hpp"
#include "scopeline/scopeline.h"
#include "session/errands.hpp"

using namespace scopeline::detail;

namespace {

size_t length_of(const char* name) { return name ? std::strlen(name) : 0; }

bool is_surely_covered() {
    const HotState& state = *scopeline_private_thread;
    return state.gate != Gate::stale && state.same_context() && state.is_covered();
}

[[gnu::noinline]] Owner begin_with_flags(std::string_view text, unsigned flags, void* stream) {
    const bool starts = flags & SCOPELINE_DETAIL_GUARD && !is_surely_covered() && is_enabled();
    if (text.empty() || !(starts || SCOPELINE_DETAIL_RECORDING())) return 0;
    const Name name = name_from(text, Language::native);
    if (flags & SCOPELINE_DETAIL_CUDA)
        return begin_native_with(name, {Device::cuda, Target::Source::given, {stream}}, starts);
    return starts ? begin_native_with(name, {}, true) : begin_native(name);
}

}  // namespace

scopeline_token scopeline_detail_begin_hashed(uint64_t hash, const char* name, size_t length) {
    return begin_native({hash, {name, length}, Language::native});
}

// Without flags, the caller has seen that something records.
scopeline_token scopeline_detail_begin(const char* text, size_t length, unsigned flags,
                                       void* stream) {
    if (flags || length == 0) return begin_with_flags({text, length}, flags, stream);
    return begin_native(name_from({text, length}, Language::native));
}

scopeline_token scopeline_begin(const char* name) {
    if (!SCOPELINE_DETAIL_RECORDING()) return 0;
    return scopeline_detail_begin(name, length_of(name), 0, nullptr);
}

scopeline_token scopeline_begin_guard(const char* name) {
    return scopeline_detail_begin(name, length_of(name), SCOPELINE_DETAIL_GUARD, nullptr);
}

scopeline_token scopeline_begin_cuda(const char* name, void* stream) {
    return scopeline_detail_begin(name, length_of(name), SCOPELINE_DETAIL_CUDA, stream);
}

scopeline_token scopeline_begin_cuda_guard(const char* name, void* stream) {
    return scopeline_detail_begin(name, length_of(name),
                                  SCOPELINE_DETAIL_CUDA | SCOPELINE_DETAIL_GUARD, stream);
}

scopeline_parent scopeline_here(void) {
    const Parent parent = SCOPELINE_DETAIL_RECORDING() ? here() : Parent{};
    return {parent.recording, parent.path, parent.call};
}

scopeline_token scopeline_detail_begin_under(scopeline_parent parent, uint64_t hash,
                                             const char* name, size_t length) {
    if (length == 0) return 0;
    const std::string_view text(name, length);
    return begin_native_under(
        {parent.recording, parent.path, parent.call},
        hash ? Name{hash, text, Language::native} : name_from(text, Language::native));
}

scopeline_token scopeline_begin_under(scopeline_parent parent, const char* name) {
    if (!SCOPELINE_DETAIL_RECORDING()) return 0;
    return scopeline_detail_begin_under(parent, 0, name, length_of(name));
}

void scopeline_end(scopeline_token token) { end_native(token); }

void scopeline_detail_count(uint64_t hash, const char* name, size_t length, double amount) {
    const std::string_view text(name, length);
    add_count(hash ? hash : hash_of_text(text), text, amount);
}

void scopeline_detail_tag(const char* name, const char* value, size_t length) {
    if (length_of(name) == 0 || !SCOPELINE_DETAIL_RECORDING()) return;
    error_boundary([&] { add_tags({{name, std::string(std::string_view(value, length))}}); });
}

void scopeline_tag(const char* name, const char* value) {
    scopeline_detail_tag(name, value, length_of(value));
}

void scopeline_count(const char* name, double amount) {
    if (SCOPELINE_DETAIL_RECORDING()) scopeline_detail_count(0, name, length_of(name), amount);
}
