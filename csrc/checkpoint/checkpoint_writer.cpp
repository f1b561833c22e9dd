#include "checkpoint/checkpoint_writer.hpp"

#include <signal.h>
#include <unistd.h>

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "checkpoint/child_sessions.hpp"
#include "os/standard_error.hpp"
#include "os/termination.hpp"
#include "profile/analysis/processes.hpp"

namespace scopeline::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_begin = 2s, time_to_leave = 5s, time_to_finish = 60s;
constexpr EventBudget checkpoint_budget{limits::checkpoint_events, 1000, 64'000};

void mark_incomplete(Profile& profile) {
    profile.processes.front().incomplete = true;
    profile.dropped[incomplete_key] = 1;
}

}  // namespace

Output::Output(std::shared_ptr<Family> shared, Role own_role)
    : family(std::move(shared)), role(own_role), pid_(getpid()) {}

void Output::begin(const std::shared_ptr<Session>& session) {
    std::unique_lock lock(mutex_);
    if (finished_ || begun_.exchange(true) || role == Role::collector) return;
    auto argument = std::make_unique<SessionRef>(session);
    const auto body = [](void* given) -> void* {
        const std::unique_ptr<SessionRef> own(static_cast<SessionRef*>(given));
        (*own)->options.output->run(**own);
        return nullptr;
    };
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const int error = pthread_create(&thread, nullptr, body, argument.get());
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error) return warn(error);
    argument.release();
    thread_ = thread;
    running_ = true;
    progress_.wait_for(lock, time_to_begin, [&] { return ready_ || !running_; });
}

void Output::finish(std::shared_ptr<const Profile> result) {
    if (pid_ != getpid()) return;
    std::unique_lock lock(mutex_);
    invitation_.reset();
    lock.unlock();
    // What records from start-up goes on in the children: a daemon's parent leaves at once.
    if (role != Role::child) family->settings().background ? family->flush() : family->end();
    lock.lock();
    result_ = std::move(result);
    finished_ = true;
    if (running_) ring(family->bell());
    const bool ended = progress_.wait_for(lock, time_to_finish, [&] { return !running_; });
    if (const auto thread = std::exchange(thread_, std::nullopt))
        ended ? pthread_join(*thread, nullptr) : pthread_detach(*thread);

    if (role == Role::child || family->settings().background || last_children_) return;
    error_boundary([&] { last_children_ = child_files(*family, family->orders().resets); });
    family->close_descriptor();
}

void Output::set_leaving(bool leaving) {
    if (pid_ != getpid()) return;
    std::unique_lock lock(mutex_);
    leaving_ = leaving;
    ring(family->bell());
    progress_.wait_for(lock, time_to_leave, [&] { return has_left_ == leaving || !running_; });
}

void Output::invite() {
    const std::string ticket = family->ticket();
    const std::lock_guard lock(mutex_);
    if (!finished_) invitation_.emplace(ticket);
}

ChildFiles Output::children(bool before_latest_reset) {
    if (const std::lock_guard lock(mutex_); last_children_)
        return before_latest_reset ? ChildFiles() : *last_children_;
    return child_files(*family, family->orders().resets - before_latest_reset);
}

void Output::run(Session& session) {
    pthread_setname_np(pthread_self(), "scopeline-out");
    {
        const TerminationDelay delay(family->bell());
        error_boundary([&] { keep_writing(session); });
        child_file_.reset();
    }
    const std::lock_guard lock(mutex_);
    running_ = false;
    if (!finished_) pthread_detach(*std::exchange(thread_, std::nullopt));
    progress_.notify_all();
}

void Output::keep_writing(Session& session) {
    if (role == Role::child) child_file_.emplace(*family, process_of(session));
    Orders obeyed = family->orders();
    if (role == Role::child && obeyed.ended) return stop_unattended(session);
    obeyed.paused = false;

    for (Deadline due = Deadline::clock::now();;) {
        const uint32_t heard = family->bell();
        std::unique_lock lock(mutex_);
        const bool finished = finished_, leaving = leaving_;
        const auto result = result_;
        lock.unlock();
        if (finished) return result ? write(*result) : void();
        if (is_terminating()) return write_last(session, Ending::killed);
        if (role == Role::child && !obey(session, family->orders(), obeyed)) return;

        const Deadline time = Deadline::clock::now();
        if (time >= due || leaving != has_left_) {
            due = time + std::chrono::nanoseconds(family->settings().interval);
            leaving ? write_last(session, Ending::left) : checkpoint(session);
            lock.lock();
            ready_ = true;
            has_left_ = leaving;
            progress_.notify_all();
            lock.unlock();
        }
        join_invited_recordings();  // the program's threads look only while nothing records
        if (child_file_) child_file_->answer(obeyed);
        sleep_on(family->bell(), heard, due);
    }
}

// False once the recording is over.
bool Output::obey(Session& session, const Orders& orders, Orders& obeyed) {
    if (orders.resets != child_file_->resets()) {
        const ProfileRef ended = reset_session(session);
        if (ended->processes.empty()) return true;  // it has just stopped, and answers by leaving
        // Or else the parent has given up, and gone by the last checkpoint.
        if (family->orders().collected == child_file_->resets()) write(*ended);
        child_file_->begin_anew(orders.resets);
    }
    if (orders.paused != obeyed.paused) pause_session(session, orders.paused);
    if (orders.ended) {
        write_last(session, Ending::stopped);
        stop_unattended(session);
        return false;
    }
    if (orders.flushes != obeyed.flushes)
        has_left_ ? write_last(session, Ending::left) : checkpoint(session);
    obeyed = orders;
    return true;
}

void Output::checkpoint(Session& session) {
    error_boundary([&] {
        std::optional<Profile> profile = checkpoint_session(session, checkpoint_budget);
        if (!profile) return;
        mark_incomplete(*profile);
        write(*profile);
    });
}

void Output::write_last(Session& session, Ending ending) {
    std::optional<Profile> profile = checkpoint_session(session, {session.options.events});
    if (!profile) return write(*snapshot_session(session));  // it has just stopped
    // A signal is how a pool ends its idle workers, and nothing of theirs is missing.
    const bool is_worker =
        role == Role::child && profile->processes.front().rank == family->settings().rank;
    const bool is_dismissed = profile->open_scopes.empty() && (is_worker || ending == Ending::left);
    if (ending == Ending::stopped || is_dismissed)
        profile->open_scopes.clear();
    else
        mark_incomplete(*profile);
    write(*profile);
}

void Output::write(const Profile& profile) {
    if (profile.processes.empty()) return;  // it could not be collected
    if (child_file_) return warn(child_file_->write(profile));
    if (name_.empty()) name_ = parent_file_name(profile.processes.front());
    warn(save_in_folder(*family, name_, profile));
    restore_child_files(*family);
}

void Output::warn(int error) {
    if (error == 0 || warned_) return;
    warning_ = "A checkpoint could not be written to " + as_text(family->settings().folder) + ": " +
               std::generic_category().message(error) +
               ". Recording went on, and any earlier file was kept.";
    warned_ = true;
    warn_on_stderr(printable(warning_));
}

}  // namespace scopeline::detail
