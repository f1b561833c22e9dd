#include "session/errands.hpp"

#include "base/limits.hpp"
#include "recorder/registry.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

void leave_stranded(SuspendedCall call) {
    if (call.frames.empty()) return;
    Registry& shared = registry();
    const std::lock_guard lock(shared.mutex);
    if (call.recording != shared.settings.recording) return;
    shared.stranded.push_back(std::move(call));
    shared.has_stranded = true;
}

// The oldest with a frame that `matches`, and how many frames lie up to the topmost that does.
template <class Predicate>
std::pair<SuspendedCall, size_t> take_stranded(const Recorder& recorder, Predicate matches) {
    Registry& shared = registry();
    if (!shared.has_stranded) return {};
    const std::lock_guard lock(shared.mutex);
    if (recorder.recording != shared.settings.recording) return {};
    for (auto call = shared.stranded.begin(); call != shared.stranded.end(); ++call)
        for (size_t count = call->frames.size(); count > 0; --count) {
            if (!matches(call->frames[count - 1].frame)) continue;
            SuspendedCall taken = std::move(*call);
            shared.stranded.erase(call);
            shared.has_stranded = !shared.stranded.empty();
            return {std::move(taken), count};
        }
    return {};
}

bool has_room_to_strand() {
    if (!registry().has_stranded) return true;
    const std::lock_guard lock(registry().mutex);
    return registry().stranded.size() < limits::stranded_calls;
}

}  // namespace

Parent here() noexcept {
    return despite_failure([] {
        Recorder* recorder = synced_recorder();
        if (recorder) recorder->expect_tags_from_elsewhere();
        return recorder ? recorder->parent_at(*recorder->current) : Parent{};
    });
}

Parent parent_at(Node& node) noexcept {
    return despite_failure([&] { return own_recorder()->parent_at(node); });
}

bool begin_errand(Parent parent) noexcept {
    return despite_failure(
        [&] { return own_recorder()->begin_errand(parent) && registry().has_stranded; });
}

void end_errand() noexcept {
    despite_failure([] {
        if (Recorder* recorder = own_recorder())
            leave_stranded(recorder->end_errand(has_room_to_strand()));
    });
}

void resume_stranded(Owner generator) noexcept {
    despite_failure([&] {
        Recorder& recorder = *own_recorder();
        const auto is_its = [&](const Frame& frame) { return frame.owner == generator; };
        SuspendedCall call = take_stranded(recorder, is_its).first;
        recorder.resume(call, {}, now());
    });
}

std::optional<Frame> exit_stranded(Recorder& recorder, const Exit& exit, Ticks end) {
    auto [call, count] = take_stranded(recorder, [&](const Frame& frame) {
        return exit.is_surely_of(frame.id, frame.owner) &&
               (exit.may_be_elsewhere() || exit.owner == exit_stack_owner);
    });
    if (count == 0) return std::nullopt;
    SuspendedCall inner = call;
    inner.frames.erase(inner.frames.begin(), inner.frames.begin() + ptrdiff_t(count));
    call.frames.resize(count);

    Parent next;
    const Frame frame = recorder.finish_stranded(call, end, next);
    if (!inner.frames.empty() && !inner.frames.front().target.parent)
        inner.frames.front().target.parent = next;
    leave_stranded(std::move(call));
    leave_stranded(std::move(inner));
    return frame;
}

}  // namespace scopeline::detail
