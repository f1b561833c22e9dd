#include "checkpoint/checkpoint_writer.hpp"

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "checkpoint/child_sessions.hpp"
#include "os/standard_error.hpp"
#include "os/termination.hpp"
#include "profile/analysis/processes.hpp"
#include "session/open_sessions.hpp"

namespace scopeline::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_begin = 2s, time_to_flush = 5s, time_to_finish = 60s;
constexpr EventBudget checkpoint_budget{limits::checkpoint_events, 1000, 64'000};

void abandon(Session& session) {
    stop_session(session);
    finish_session(session);
}

void mark_incomplete(Profile& profile) {
    // A worker that has nothing but samples has lost no call.
    if (profile.processes.front().is_child && profile.threads.empty() && !profile.samples.empty())
        return;
    profile.processes.front().incomplete = true;
    profile.dropped[incomplete_key] = 1;
}

}  // namespace

void CheckpointWriter::describe(Profile& profile) const {
    Process& own = profile.processes.front();
    own.family = block->settings().id;
    own.interval = block->settings().interval;
    own.is_child = role == Role::child;
    if (warned_) profile.warnings.push_back(warning_);
}

std::shared_ptr<Output> CheckpointWriter::continue_after_fork(Options& options) const {
    if (block->commands().ended) return nullptr;
    options = child_options(block->settings(), false);
    return std::make_shared<CheckpointWriter>(block, Role::child);
}

void CheckpointWriter::begin(const SessionRef& session) {
    std::unique_lock lock(mutex_);
    if (finished_ || begun_.exchange(true) || role == Role::parent_without_file) return;
    if (const int error = thread_.start("scopeline-out", [this, session] { run(*session); }))
        return warn(error);
    running_ = true;
    progress_.wait_for(lock, time_to_begin, [&] { return flushes_done_ > 0 || !running_; });
}

void CheckpointWriter::flush(std::optional<bool> leaving) {
    if (pid_ != own_pid()) return;
    std::unique_lock lock(mutex_);
    if (leaving && leaving_.exchange(*leaving) == *leaving) return;
    const uint64_t asked = ++flushes_asked_;
    wake_all(block->changes());
    progress_.wait_for(lock, time_to_flush, [&] { return flushes_done_ >= asked || !running_; });
}

void CheckpointWriter::hurry() {
    const std::lock_guard lock(mutex_);
    ++flushes_asked_;
    wake_all(block->changes());
}

void CheckpointWriter::finish(ProfileRef result) {
    if (pid_ != own_pid()) return;
    std::unique_lock lock(mutex_);
    invitation_.reset();
    lock.unlock();
    // What records from start-up goes on in the children: a daemon's parent leaves at once.
    if (role != Role::child) block->settings().options.background ? block->flush() : block->end();
    lock.lock();
    result_ = std::move(result);
    finished_ = true;
    if (running_) wake_all(block->changes());
    const bool ended = progress_.wait_for(lock, time_to_finish, [&] { return !running_; });
    ended ? thread_.join() : thread_.detach();

    if (role == Role::child || block->settings().options.background || last_children_) return;
    error_boundary([&] { last_children_ = child_files(*block, block->commands().resets); });
    block->close_file();
}

void CheckpointWriter::invite() {
    const std::string ticket = block->ticket();
    const std::lock_guard lock(mutex_);
    if (!finished_) invitation_.emplace(ticket);
}

ChildFiles CheckpointWriter::children(bool before_latest_reset) {
    if (const std::lock_guard lock(mutex_); last_children_)
        return before_latest_reset ? ChildFiles() : *last_children_;
    return child_files(*block, block->commands().resets - before_latest_reset);
}

void CheckpointWriter::run(Session& session) {
    {
        const TerminationDelay delay(block->changes());
        error_boundary([&] { keep_writing(session); });
        child_file_.reset();
    }
    const std::lock_guard lock(mutex_);
    running_ = false;
    if (!finished_) thread_.detach();
    progress_.notify_all();
}

void CheckpointWriter::keep_writing(Session& session) {
    if (role == Role::child)
        child_file_.emplace(*block, locked([&](OpenSessions&) { return session.process; }));
    Commands done = block->commands();
    if (role == Role::child && done.ended) return abandon(session);
    done.paused = false;

    for (Deadline due = Deadline::clock::now();;) {
        const uint32_t seen = block->changes();
        std::unique_lock lock(mutex_);
        const bool finished = finished_, leaving = leaving_;
        const uint64_t asked = flushes_asked_;
        const auto result = result_;
        lock.unlock();
        if (finished) return result ? write(*result) : void();
        if (is_terminating())
            return write_last(session, has_shut_itself_down() ? Ending::left : Ending::killed);
        if (role == Role::child && !comply(session, block->commands(), done)) return;

        const Deadline time = Deadline::clock::now();
        if (time >= due || asked != flushes_done_) {
            due = time + std::chrono::nanoseconds(block->settings().interval);
            checkpoint(session, leaving);
            lock.lock();
            flushes_done_ = asked;
            progress_.notify_all();
            lock.unlock();
        }
        join_invited_recordings();  // the program's threads look only while nothing records
        if (child_file_) child_file_->acknowledge(done);
        sleep_on(block->changes(), seen, due);
    }
}

// False once the recording is over.
bool CheckpointWriter::comply(Session& session, const Commands& commands, Commands& done) {
    if (commands.resets != child_file_->resets()) {
        const ProfileRef ended = reset_session(session);
        if (ended->processes.empty()) return true;  // it has just stopped, and answers by leaving
        // Or else the parent has given up, and gone by the last checkpoint.
        if (block->commands().collected == child_file_->resets()) write(*ended);
        child_file_->begin_anew(commands.resets);
    }
    if (commands.paused != done.paused) pause_session(session, commands.paused);
    if (commands.ended) {
        write_last(session, Ending::stopped);
        abandon(session);
        return false;
    }
    if (commands.flushes != done.flushes) checkpoint(session, leaving_);
    done = commands;
    return true;
}

void CheckpointWriter::checkpoint(Session& session, bool leaving) {
    if (leaving) return write_last(session, Ending::left);
    error_boundary([&] {
        std::optional<Profile> profile = checkpoint_session(session, checkpoint_budget);
        if (!profile) return;
        mark_incomplete(*profile);
        write(*profile);
    });
}

void CheckpointWriter::write_last(Session& session, Ending ending) {
    std::optional<Profile> profile = checkpoint_session(session, {session.options.events});
    if (!profile) return write(*snapshot_session(session));  // it has just stopped
    // A signal is how a pool ends its idle workers, and nothing of theirs is missing.
    Process& own = profile->processes.front();
    const bool is_worker =
        role == Role::child && place_hash_of(own) == block->settings().place_hash;
    const bool is_dismissed = profile->open_scopes.empty() && (is_worker || ending == Ending::left);
    if (ending == Ending::stopped || is_dismissed)
        profile->open_scopes.clear();
    else
        mark_incomplete(*profile);
    own.has_last_word = own.incomplete;
    if (!own.incomplete)
        erase_where(profile->standings, [](auto& one) { return one.groups.empty(); });
    write(*profile);
}

void CheckpointWriter::write(const Profile& profile) {
    if (profile.processes.empty()) return;  // it could not be collected
    if (child_file_) return warn(child_file_->write(profile));
    if (name_.empty()) name_ = parent_file_name(profile.processes.front());
    warn(save_in_folder(*block, name_, profile));
    restore_child_files(*block);
}

void CheckpointWriter::warn(int error) {
    if (error == 0 || warned_) return;
    warning_ = "A checkpoint could not be written to " + as_text(block->settings().folder) + ": " +
               std::generic_category().message(error) +
               ". Recording went on, and any earlier file was kept.";
    warned_ = true;
    warn_on_stderr(printable(warning_));
}

}  // namespace scopeline::detail
