#include "checkpoint/child_sessions.hpp"

#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/error_boundary.hpp"
#include "base/text.hpp"
#include "os/interruption.hpp"
#include "os/termination.hpp"
#include "session/lifecycle_state.hpp"
#include "session/process_identity.hpp"

namespace scopeline::detail {
namespace {

std::atomic<bool> asleep{false}, has_woken{false};

std::atomic<bool> has_had_output{false};

std::vector<SessionRef> sessions_with_output() {
    if (!has_had_output) return {};  // any other process exits without taking a lock
    std::vector<SessionRef> sessions = open_sessions();
    sessions.erase(std::remove_if(sessions.begin(), sessions.end(),
                                  [](const SessionRef& one) { return !one->options.output; }),
                   sessions.end());
    return sessions;
}

// Throws std::system_error.
std::shared_ptr<Output> make_output(const SessionOptions& options, const OutputOptions& output) {
    has_had_output = true;
    FamilySettings settings{};
    const auto time = uint64_t(Deadline::clock::now().time_since_epoch().count());
    uint64_t id = time ^ uint64_t(getpid()) << 40;  // if there is no randomness yet
    [[maybe_unused]] const ssize_t drawn = getrandom(&id, sizeof id, GRND_NONBLOCK);
    formatted("%016llx", static_cast<unsigned long long>(id)).copy(settings.id, sizeof settings.id);
    // The program may change its directory.
    const std::string folder = std::filesystem::absolute(output.folder);
    if (folder.size() >= sizeof settings.folder)
        throw std::system_error(ENAMETOOLONG, std::generic_category());
    folder.copy(settings.folder, folder.size());
    const double seconds = output.interval > 0 ? output.interval : default_interval;
    settings.interval = int64_t(std::clamp(seconds, shortest_interval, longest_interval) * 1e9);
    settings.events = options.events;
    settings.rank = identify_process().rank;
    settings.gpu = options.gpu;
    settings.nvtx = options.nvtx;
    settings.shapes = options.shapes;
    settings.memory = options.memory;
    settings.background = options.background;
    settings.is_temporary = !output.has_own_file;
    settings.founder = locked([](Lifecycle&) { return own_membership(); });
    settings.variable_hash = std::hash<std::string>{}(output.folder);
    return std::make_shared<Output>(Family::found(settings), output.has_own_file
                                                                 ? Output::Role::parent
                                                                 : Output::Role::collector);
}

// Workers are timed on the host. Only a rank of its own has a GPU as its parent had.
SessionOptions child_options(std::shared_ptr<Family> family, bool may_have_gpu) {
    has_had_output = true;
    const FamilySettings& settings = family->settings();
    SessionOptions options;
    options.events = settings.events;
    options.gpu = settings.gpu && may_have_gpu && identify_process().rank != settings.rank;
    options.nvtx = settings.nvtx && nvtx::tool_is_attached();
    options.shapes = settings.shapes;
    options.memory = settings.memory;
    options.background = settings.background;
    options.output = std::make_shared<Output>(std::move(family), Output::Role::child);
    return options;
}

bool is_of_family(const Session& session, const Family& family) {
    return session.options.output &&
           std::strcmp(session.options.output->family->settings().id, family.settings().id) == 0;
}

// For a session that has just started.
void let_output_sleep_until_used() {
    asleep = true;
    if (has_woken) wake_outputs();  // its paths are warm, and may never come here
}

// After the destructors of all that depends on this library, which may have scopes.
[[gnu::destructor]] void on_unload() {
    if (!has_had_output) return;
    uncancellably(
        [] { interruption() != Interruption::no ? await_last_writes() : finish_outputs(false); });
}

}  // namespace

SessionRef start_with_output(SessionOptions options, const OutputOptions& output) {
    try {
        options.output = make_output(options, output);
    } catch (const std::system_error& error) {
        errno = error.code().value();
        return nullptr;
    }
    options.output->family->set_paused(!options.schedule.records(0));
    return start_session(options);
}

void start_in_background(SessionOptions options, const OutputOptions& output) {
    options.background = true;
    options.output = make_output(options, output);
    start_session(options);
    let_output_sleep_until_used();
}

bool records_in_background(const std::string& folder) {
    for (const SessionRef& session : sessions_with_output()) {
        const FamilySettings& settings = session->options.output->family->settings();
        if (settings.background && settings.variable_hash == std::hash<std::string>{}(folder))
            return true;
    }
    return false;
}

void begin_output(const SessionRef& session) noexcept {
    error_boundary([&] { session->options.output->begin(session); });
    error_boundary([&] {
        session->options.output->invite();
        // Workers that record already are reached through their checkpoint threads.
        for (const SessionRef& other : sessions_with_output())
            if (other != session) other->options.output->family->rouse();
        note_unfollowed_children(*session);
    });
}

std::string open_tickets() {
    std::string tickets;
    for (const SessionRef& session : sessions_with_output())
        tickets += (tickets.empty() ? "" : " ") + session->options.output->family->ticket();
    return tickets;
}

void join_recordings(const std::string& tickets) {
    for (size_t from = 0, to; from < tickets.size(); from = to + 1) {
        to = std::min(tickets.find(' ', from), tickets.size());
        const auto family = Family::join(tickets.substr(from, to - from));
        if (!family) continue;
        const SessionOptions options = child_options(family, true);
        locked([&](Lifecycle& state) {
            // Another thread may have had the same ticket.
            if (std::any_of(state.open.begin(), state.open.end(),
                            [&](const SessionRef& one) { return is_of_family(*one, *family); }))
                return;
            become_child_of(family->settings().founder);
            state.start(options);
        });
        let_output_sleep_until_used();
    }
}

void join_invited_recordings() {
    uncancellably([] { accept_invitations(join_recordings); });
}

std::optional<SessionOptions> options_after_fork(const Session& inherited) {
    const std::shared_ptr<Output>& output = inherited.options.output;
    if (!output || output->family->orders().ended) return std::nullopt;
    return child_options(output->family, false);
}

void flush_children(Session& session) {
    const std::shared_ptr<Output>& output = session.options.output;
    if (!output || session.inherited) return;
    output->family->flush();
    note_unfollowed_children(session);
}

ChildFiles children_of(Session& session, bool before_latest_reset) {
    const std::shared_ptr<Output>& output = session.options.output;
    return output && !session.inherited ? output->children(before_latest_reset) : ChildFiles();
}

void forget_earlier_children(Session& session) {
    const std::shared_ptr<Output>& output = session.options.output;
    if (!output || session.inherited) return;
    remove_earlier_child_files(*output->family);
    output->family->flush();  // so that one that is killed next is not missed
}

void set_outputs_leaving(bool leaving) {
    uncancellably([&] {
        for (const SessionRef& session : sessions_with_output()) {
            Output& output = *session->options.output;
            if (output.role != Output::Role::child && output.family->has_had_children())
                output.begin(session);
            output.set_leaving(leaving);
        }
    });
}

void finish_outputs(bool only_inherited) {
    for (const SessionRef& session : sessions_with_output()) {
        Output& output = *session->options.output;
        const bool inherited = output.role == Output::Role::child;
        if (only_inherited && !inherited) continue;
        if (!inherited && output.family->has_had_children()) output.begin(session);
        // A pool signals its workers just as they leave. The handler must not find a lock held.
        sigset_t before;
        block_delayed_signals(before);
        error_boundary([&] { stop_unattended(*session); });
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        finish_session(*session);
    }
}

void wake_outputs() {
    if (!has_woken.load(std::memory_order_relaxed)) has_woken = true;
    if (!asleep.load(std::memory_order_relaxed) || !asleep.exchange(false)) return;
    uncancellably([] {
        for (const SessionRef& session : sessions_with_output()) {
            if (session->options.output->has_begun()) continue;
            identify_again(*session);  // the program may have set its rank since
            session->options.output->begin(session);
        }
    });
}

void let_outputs_sleep() {
    has_woken = false;
    asleep = true;
}

}  // namespace scopeline::detail
