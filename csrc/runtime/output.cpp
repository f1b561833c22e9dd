#include "runtime/output.hpp"

#include <signal.h>
#include <unistd.h>

#include <filesystem>

#include "profile/processes.hpp"
#include "profile/save.hpp"
#include "profile/text.hpp"
#include "runtime/harmless.hpp"
#include "runtime/lifecycle.hpp"
#include "runtime/termination.hpp"

namespace scopeline::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_begin = 2s, time_to_finish = 60s;
constexpr EventBudget checkpoint_events{1000, 1000, 64'000};

std::string child_suffix(const char* family) { return formatted("-%s-child.json", family); }

// Not gmtime_r(). It fixes the program's time zone, and takes a lock that a fork can leave held.
std::string utc_stamp(int64_t seconds) {
    int day = int(seconds / 86'400), month = 1, year = 1970;
    for (;;) {
        const bool leaps = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        const int length = month == 2 ? 28 + leaps : 30 + (month + month / 8) % 2;
        if (day < length) break;
        day -= length;
        if (++month > 12) month = 1, ++year;
    }
    const int time = int(seconds % 86'400);
    return formatted("%04d%02d%02dT%02d%02d%02dZ", year, month, day + 1, time / 3600,
                     time / 60 % 60, time % 60);
}

// python/scopeline/_checkpoint.py and _folders.py know this pattern.
std::string file_name(const Process& process) {
    const std::string date = utc_stamp(process.unix_start / 1'000'000'000);
    std::string host = process.host.substr(0, std::min<size_t>(process.host.find('.'), 64));
    for (char& letter : host)
        if (letter < '0' || !(std::isalnum(letter) || letter == '_')) letter = '-';
    const std::string rank = process.rank == none ? "" : formatted("-rank%u", process.rank);
    return date + ('-' + host) + rank + formatted("-pid%u", process.pid) +
           (process.is_child ? child_suffix(process.family.c_str())
                             : '-' + process.family + ".json");
}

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
    if (error) return write_to_stderr(new_warning(error));
    argument.release();
    thread_ = thread;
    running_ = true;
    progress_.wait_for(lock, time_to_begin, [&] { return ready_ || !running_; });
}

void Output::finish(std::shared_ptr<const Profile> result) {
    if (pid_ != getpid()) return;
    // What records from start-up goes on in the children: a daemon's parent leaves at once.
    if (role != Role::child) family->settings().background ? family->flush() : family->end();
    std::unique_lock lock(mutex_);
    result_ = std::move(result);
    finished_ = true;
    if (running_) ring(family->bell());
    const bool ended = progress_.wait_for(lock, time_to_finish, [&] { return !running_; });
    if (const auto thread = std::exchange(thread_, std::nullopt))
        ended ? pthread_join(*thread, nullptr) : pthread_detach(*thread);
}

void Output::forget_children() {
    family->reset();
    if (!family->has_had_children()) return;
    const std::string suffix = child_suffix(family->settings().id);
    std::error_code error, ignored;
    for (std::filesystem::directory_iterator file(family->settings().folder, error), end;
         !error && file != end; file.increment(error)) {
        const std::string& path = file->path().native();
        if (path.size() > suffix.size() && path.substr(path.size() - suffix.size()) == suffix)
            std::filesystem::remove(file->path(), ignored);
    }
}

void Output::run(Session& session) {
    pthread_setname_np(pthread_self(), "scopeline-out");
    harmlessly([&] { keep_writing(session); });
    const std::lock_guard lock(mutex_);
    running_ = false;
    if (!finished_) pthread_detach(*std::exchange(thread_, std::nullopt));
    progress_.notify_all();
}

void Output::keep_writing(Session& session) {
    const FamilySettings& settings = family->settings();
    const TerminationDelay delay(family->bell());
    const std::unique_ptr<Family::Seat, void (*)(Family::Seat*)> seat(
        role == Role::child ? family->take_seat() : nullptr, Family::leave);
    Orders obeyed = family->orders();
    if (role == Role::child && obeyed.ended) return stop_unattended(session);
    obeyed.paused = false;
    if (std::error_code ignored; role == Role::parent || settings.background)
        std::filesystem::create_directories(settings.folder, ignored);

    for (Deadline due = Deadline::clock::now();;) {
        const uint32_t heard = family->bell();
        if (std::unique_lock lock(mutex_); finished_) {
            const auto result = result_;
            lock.unlock();
            if (result) write(*result);
            return;
        }
        if (is_terminating()) return write_last(session, true);
        if (role == Role::child) {
            if (!obey(session, family->orders(), obeyed)) return;
            Family::answer(seat.get(), obeyed);
        }
        if (const Deadline time = Deadline::clock::now(); time >= due) {
            due = time + std::chrono::nanoseconds(settings.interval);
            checkpoint(session);
            const std::lock_guard lock(mutex_);
            if (!std::exchange(ready_, true)) progress_.notify_all();
        }
        sleep_on(family->bell(), heard, due);
    }
}

// False once the recording is over.
bool Output::obey(Session& session, const Orders& orders, Orders& obeyed) {
    if (orders.resets != obeyed.resets) reset_session(session);
    if (orders.paused != obeyed.paused) pause_session(session, orders.paused);
    if (orders.ended) {
        write_last(session, false);
        stop_unattended(session);
        return false;
    }
    if (orders.flushes != obeyed.flushes) checkpoint(session);
    obeyed = orders;
    return true;
}

void Output::checkpoint(Session& session) {
    harmlessly([&] {
        std::optional<Profile> profile = checkpoint_session(session, checkpoint_events);
        if (!profile) return;
        mark_incomplete(*profile);
        write(*profile);
    });
}

void Output::write_last(Session& session, bool killed) {
    std::optional<Profile> profile = checkpoint_session(session, {session.options.events});
    if (!profile) return write(*snapshot_session(session));  // it has just stopped
    // That is how a pool ends its idle workers, and nothing of theirs is missing.
    const bool dismissed = role == Role::child && profile->open_scopes.empty() &&
                           profile->processes.front().rank == family->settings().rank;
    if (killed && !dismissed)
        mark_incomplete(*profile);
    else
        profile->open_scopes.clear();
    write(*profile);
}

void Output::write(const Profile& profile) {
    if (profile.processes.empty()) return;  // it could not be collected
    if (path_.empty())
        path_ = family->settings().folder + ('/' + file_name(profile.processes.front()));
    if (const int error = save_profile(profile, path_.c_str())) warn(error);
}

// The line for standard error.
std::string Output::new_warning(int error) {
    warning_ = "A checkpoint could not be written to " + as_text(family->settings().folder) + ": " +
               std::generic_category().message(error) +
               ". Recording went on, and any earlier file was kept.";
    warned_ = true;
    return "scopeline: warning: " + printable(warning_) + '\n';
}

void Output::warn(int error) {
    if (warned_) return;
    // Not through stdio, whose lock the program could then have to wait for.
    const std::string line = new_warning(error);
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace scopeline::detail
