#include "checkpoint/child_sessions.hpp"

#include <cstring>
#include <filesystem>

#include "base/text.hpp"
#include "cuda/driver.hpp"
#include "os/fork.hpp"
#include "os/interruption.hpp"
#include "os/termination.hpp"
#include "session/open_sessions.hpp"

namespace scopeline::detail {
namespace {

using Role = CheckpointWriter::Role;

std::atomic<bool> has_had_output{false};

// A process that inherits a recording may never use it, so it gets a thread and a file only at its
// first scope.
std::atomic<bool> asleep{false}, has_woken{false};

void begin_outputs() {
    uncancellably([] {
        for (const SessionRef& session : sessions_with_output())
            writer_of(*session)->begin(session);
    });
}

void hurry_outputs() {
    for (const SessionRef& session : sessions_with_output()) writer_of(*session)->hurry();
}

// A worker leaves the GPU alone, but one that has become a rank is no worker.
void follow_rank(OpenSessions& state, Session& session) {
    const CheckpointWriter* writer = writer_of(session);
    if (!session.identify_again() || !writer || !writer->block->settings().options.gpu) return;
    if (!std::exchange(session.options.gpu, true)) state.publish();
}

void wake_outputs() {
    if (!has_woken.load(std::memory_order_relaxed)) has_woken = true;
    if (!asleep.load(std::memory_order_relaxed) || !asleep.exchange(false)) return;
    uncancellably([] {
        for (const SessionRef& session : sessions_with_output()) {
            CheckpointWriter& writer = *writer_of(*session);
            const bool has_slept = writer.role == Role::child || session->options.background;
            // The program may have set its rank since.
            if (has_slept && !writer.has_had_scope.exchange(true))
                locked([&](OpenSessions& state) { follow_rank(state, *session); });
        }
    });
    begin_outputs();
}

// For a session that has just started.
void let_output_sleep_until_used() {
    asleep = true;
    if (has_woken) wake_outputs();  // its paths are warm, and may never come here
}

SCOPELINE_AT_LOAD RegisterOutputHooks output_hooks({wake_outputs, join_invited_recordings,
                                                    begin_outputs, hurry_outputs});
SCOPELINE_AT_LOAD ResetAfterFork let_outputs_sleep({[] { has_woken = false, asleep = true; }});

SharedSettings settings_for(const Options& options, const OutputOptions& output) {
    SharedSettings settings{};
    formatted("%016llx", static_cast<unsigned long long>(random_id()))
        .copy(settings.id, sizeof settings.id);
    // The program may change its directory.
    const std::string folder = std::filesystem::absolute(output.folder);
    if (folder.size() >= sizeof settings.folder)
        throw std::system_error(ENAMETOOLONG, std::generic_category());
    folder.copy(settings.folder, folder.size());
    settings.is_temporary = !output.has_own_file;
    const double seconds = output.interval > 0 ? output.interval : default_interval;
    settings.interval = int64_t(std::clamp(seconds, shortest_interval, longest_interval) * 1e9);
    settings.options = options;
    settings.place_hash = place_hash_of(identify_process());
    settings.parent = locked([](OpenSessions&) { return own_membership(); });
    settings.variable_hash = std::hash<std::string>{}(output.folder);
    return settings;
}

// A parent that has had no scope needs a file only if its children have.
void begin_if_it_has_children(const SessionRef& session) {
    CheckpointWriter& writer = *writer_of(*session);
    if (writer.role != Role::child && writer.block->has_had_children()) writer.begin(session);
}

// After the destructors of all that depends on this library, which may have scopes.
[[gnu::destructor]] void on_unload() {
    if (!has_had_output) return;
    uncancellably(
        [] { interruption() != Interruption::no ? await_last_writes() : finish_outputs(false); });
}

}  // namespace

SessionRef start_with_output(const Options& options, const OutputOptions& output) {
    has_had_output = true;
    const auto writer = std::make_shared<CheckpointWriter>(
        ControlBlock::create(settings_for(options, output)),
        output.has_own_file ? Role::parent : Role::parent_without_file);
    writer->block->set_paused(!options.schedule.records(0));
    const SessionRef session =
        locked([&](OpenSessions& state) { return state.start(options, writer); });
    if (options.background) let_output_sleep_until_used();
    return session;
}

void begin_output(const SessionRef& session) noexcept {
    error_boundary([&] { writer_of(*session)->begin(session); });
    error_boundary([&] {
        writer_of(*session)->invite();
        // Workers that record already are reached through their checkpoint threads.
        for (const SessionRef& other : sessions_with_output())
            if (other != session) writer_of(*other)->block->wake_children();
        note_unfollowed_children(*session);
    });
}

ProfileRef finish_with_output(Session& session) {
    note_unfollowed_children(session);
    const ProfileRef result = error_boundary([&] { return finish_session(session); });
    if (CheckpointWriter* writer = writer_of(session))
        error_boundary([&] { writer->finish(result); });
    if (!result) throw std::bad_alloc();
    return result;
}

void note_unfollowed_children(Session& session) noexcept {
    const CheckpointWriter* writer = writer_of(session);
    if (!writer || writer->role == Role::child || session.options.background) return;
    error_boundary([&] {
        auto found = descendants_without(writer->block->settings().parent.page);
        locked([&](OpenSessions&) { session.unfollowed.merge(found); });
    });
}

std::vector<SessionRef> sessions_with_output() {
    std::vector<SessionRef> sessions;
    if (!has_had_output) return sessions;  // any other process exits without taking a lock
    locked([&](OpenSessions& state) {
        for (const SessionRef& session : state.open)
            if (session->output) sessions.push_back(session);
    });
    return sessions;
}

Options child_options(const SharedSettings& settings, bool may_have_gpu) {
    Options options = settings.options;
    options.kernels = options.kernels && cuda::may_call_driver();
    options.gpu =
        options.gpu && may_have_gpu && place_hash_of(identify_process()) != settings.place_hash;
    options.nvtx = options.nvtx && nvtx::tool_is_attached();
    options.schedule = {};  // the parent pauses it
    return options;
}

void note_rank(uint32_t rank, uint32_t world_size) {
    announce_rank(rank, world_size);
    locked([](OpenSessions& state) {
        for (const SessionRef& session : state.open) follow_rank(state, *session);
    });
}

std::string open_tickets() {
    std::string tickets;
    for (const SessionRef& session : sessions_with_output())
        tickets += (tickets.empty() ? "" : " ") + writer_of(*session)->block->ticket();
    return tickets;
}

void join_recordings(const std::string& tickets) {
    for (size_t from = 0, to; from < tickets.size(); from = to + 1) {
        to = std::min(tickets.find(' ', from), tickets.size());
        const auto block = ControlBlock::join(tickets.substr(from, to - from));
        if (!block) continue;
        has_had_output = true;
        const SharedSettings& settings = block->settings();
        const Options options = child_options(settings, true);
        locked([&](OpenSessions& state) {
            // Another thread may have had the same ticket.
            for (const SessionRef& one : state.open)
                if (one->output &&
                    std::strcmp(writer_of(*one)->block->settings().id, settings.id) == 0)
                    return;
            become_child_of(settings.parent);
            state.start(options, std::make_shared<CheckpointWriter>(block, Role::child));
        });
        let_output_sleep_until_used();
    }
}

void join_invited_recordings() {
    uncancellably([] { accept_invitations(join_recordings); });
}

void flush_folder(const char* folder) {
    for (const SessionRef& session : sessions_with_output()) {
        CheckpointWriter& writer = *writer_of(*session);
        if (std::error_code error;
            !std::filesystem::equivalent(folder, writer.block->settings().folder, error))
            continue;
        if (writer.role != Role::child) writer.block->flush();
        writer.flush();
    }
}

void set_outputs_leaving(bool leaving) {
    uncancellably([&] {
        for (const SessionRef& session : sessions_with_output()) {
            begin_if_it_has_children(session);
            writer_of(*session)->flush(leaving);
        }
    });
}

void finish_outputs(bool only_inherited) {
    for (const SessionRef& session : sessions_with_output()) {
        if (only_inherited && writer_of(*session)->role != Role::child) continue;
        begin_if_it_has_children(session);
        error_boundary([&] {
            // A pool signals its workers just as they leave. The handler must not find a lock held.
            const BlockedSignals blocked = block_delayed_signals();
            stop_session(*session);
            finish_session(*session);
        });
        finish_with_output(*session);
    }
}

}  // namespace scopeline::detail
