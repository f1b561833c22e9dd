// Samples an interpreter's stacks from a thread of its own, for as long as a session records.

#include <mutex>
#include <random>

#include "collectors/samples/sampler.hpp"
#include "os/fork.hpp"
#include "os/futex.hpp"
#include "os/process.hpp"
#include "os/safe_copy.hpp"
#include "os/thread.hpp"
#include "session/open_sessions.hpp"

namespace scopeline::detail {
namespace {

constexpr int64_t mean_sampling_pause = 10'000'000;
constexpr int64_t pause_for_cost = 50;  // so that it takes at most 2% of a core
constexpr int64_t pause_between_whole_stacks = 500'000'000;
constexpr int64_t library_work_of_note = 1'000'000'000;

const Interpreter* offered_interpreter = nullptr;  // under the lock of the open sessions
SCOPELINE_AT_LOAD ResetAfterFork forget_interpreter({[] { offered_interpreter = nullptr; }});

Deadline in_nanoseconds(int64_t time) {
    return Deadline::clock::now() + std::chrono::nanoseconds(time);
}

class SampleCollector final : public Collector {
  public:
    void start(Ticks) override { begin_sampling(); }
    void pause() override { set_mode(Mode::paused); }
    void resume(Ticks) override { set_mode(Mode::sampling); }
    void stop() override { set_mode(Mode::stopped); }

    void end_step(const EndedStep& step) override {
        const int thread = own_thread_id();
        const std::lock_guard lock(mutex_);
        stepper_ = thread;
        table_.end_step(step);
    }

    std::shared_ptr<Collector> reset(Ticks) override {
        auto ended = std::make_shared<SampleCollector>();
        const std::lock_guard lock(mutex_);
        std::swap(table_, ended->table_);
        ended->stepper_ = stepper_.load(), ended->failure_ = failure_;
        since_ = monotonic_time();
        return ended;
    }

    void add_to(Snapshot& snapshot) const override {
        const std::lock_guard lock(mutex_);
        table_.add_to(snapshot, stepper_);
        if (snapshot.is_checkpoint && !stack_.empty()) {
            snapshot.standing().stack = stack_;
            snapshot.standing().stack_age = stack_seen_ - stack_since_;
        }
        if (!failure_.empty())
            snapshot.profile.warnings.push_back("Python stacks were not sampled: " + failure_ +
                                                '.');
    }

    // Under the lock of the open sessions. The threads hold the collector, and nobody joins them.
    void begin_sampling() {
        if (!offered_interpreter || std::exchange(has_begun_, true)) return;
        if (!offered_interpreter->new_reader)
            return fail("this Python's frames are not laid out as scopeline expects");
        since_ = monotonic_time();
        const std::shared_ptr<SampleCollector> self{shared_from_this(), this};
        const auto spawn = [&](const char* name, auto run) {
            BackgroundThread thread;
            if (const int error = thread.start(name, [self, run] { error_boundary(run); }))
                fail("no thread could be started (" + std::generic_category().message(error) + ')');
            thread.detach();
        };
        spawn("scopeline-stack", [this, interpreter = *offered_interpreter] { run(interpreter); });
        spawn("scopeline-wake", [this] { wake_outputs_when_of_note(); });
    }

  private:
    enum class Mode { sampling, paused, stopped };

    void set_mode(Mode mode) {
        {
            const std::lock_guard lock(mutex_);
            mode_ = mode;
            since_ = monotonic_time();
            ++periods_;
        }
        wake_all(changes_);
    }

    void fail(std::string reason) {
        const std::lock_guard lock(mutex_);
        failure_ = std::move(reason);
    }

    void run(const Interpreter& interpreter) {
        leave_shared_descriptors();
        if (int copy, original = 0; !SafeCopier().copy(copy, uintptr_t(&original)))
            return fail("the system refuses process_vm_readv (" +
                        std::generic_category().message(errno) + ')');
        Sampler sampler(interpreter);
        std::minstd_rand random{uint32_t(random_id())};
        const int own_id = own_thread_id();
        int64_t cost = 0;
        for (;;) {
            const uint32_t seen = changes_;
            if (mode_ == Mode::stopped) return;
            if (mode_ == Mode::paused) {  // a job can hang in a step that is not recorded
                sleep_on(changes_, seen, in_nanoseconds(pause_between_whole_stacks));
                error_boundary([&] { sampler.list_threads(), follow_stack(sampler); });
                continue;
            }
            // At random, or it could fall into step with the program.
            const int64_t mean = std::max(mean_sampling_pause, cost * pause_for_cost);
            sleep_on(changes_, seen,
                     in_nanoseconds(std::uniform_int_distribution(mean / 4, mean * 7 / 4)(random)));
            const int64_t before = thread_cpu_time(own_id).value_or(0);
            error_boundary([&] { take_round(sampler), follow_stack(sampler); });
            cost += (thread_cpu_time(own_id).value_or(0) - before - cost) / 16;
        }
    }

    void take_round(Sampler& sampler) {
        std::unique_lock lock(mutex_);
        if (mode_ != Mode::sampling) return;
        const int64_t time = monotonic_time(), weight = time - std::exchange(since_, time);
        const uint64_t period = periods_;
        const int stepper = stepper_;
        lock.unlock();

        if (std::exchange(watched_period_, period) != period) cpu_watch_.forget();
        const Sampler::Round round = sampler.sample(weight);
        const std::vector<CpuReading> readings = cpu_watch_.read(time, stepper);

        lock.lock();
        for (uint64_t thread : round.ended_threads) table_.end_thread(thread);
        if (period != periods_) return;
        const bool lacks_gil = any_in(round.samples, [&](const StackSample& one) {
            return one.system_id == stepper && one.state == ThreadState::gil;
        });
        for (const StackSample& sample : round.samples) {
            table_.add(sample);
            if (lacks_gil && sample.stack && sample.state == ThreadState::running)
                table_.add_beside_gil(sample);
        }
        for (const BlockingSample& sample : round.blocking) table_.add(sample);
        for (const CpuReading& reading : readings) table_.add(reading);
        lock.unlock();
        if (!is_of_note_ && any_in(round.samples, [&](auto& one) { return shows_work(one); }))
            is_of_note_ = true, wake_all(changes_);
    }

    void follow_stack(Sampler& sampler) {
        const int64_t time = monotonic_time();
        if (time < stack_seen_ + pause_between_whole_stacks) return;
        const std::optional<std::string> stack = sampler.whole_stack(stepper_);
        if (!stack) return;
        const auto frames_of = [](std::string_view text) {
            return text.substr(std::min(text.find('\n'), text.size()));
        };
        const std::lock_guard lock(mutex_);
        if (frames_of(*stack) != frames_of(stack_)) stack_since_ = time;
        stack_ = *stack;
        stack_seen_ = time;
    }

    // A helper process only imports, and waits in a library.
    bool shows_work(const StackSample& sample) {
        if (!sample.stack || sample.stack->is_import)
            return sample.stack && sample.stack->ends_in_own;
        if (sample.state == ThreadState::running) library_work_ += sample.weight;
        return sample.stack->has_own || library_work_ > library_work_of_note;
    }

    // Gives a process that has had no scope its file. The sampling thread cannot, because a thread
    // that it started would lack the program's descriptors too.
    void wake_outputs_when_of_note() {
        for (;;) {
            const uint32_t seen = changes_;
            if (mode_ == Mode::stopped) return;
            if (is_of_note_) break;
            sleep_on(changes_, seen, Deadline::clock::now() + std::chrono::hours(1));
        }
        RegisterOutputHooks::for_each([](const OutputHooks& hooks) { hooks.begin_files(); });
    }

    mutable std::mutex mutex_;
    SampleTable table_;
    std::string failure_;
    std::atomic<int> stepper_{own_pid()};
    std::string stack_;  // the whole of that thread's
    int64_t stack_since_ = 0, stack_seen_ = 0;
    int64_t since_ = 0;  // the time before this is in a sample, or is not to be
    uint64_t periods_ = 0;

    std::atomic<Mode> mode_{Mode::sampling};
    std::atomic<bool> is_of_note_{false};
    Futex changes_{0};
    bool has_begun_ = false;

    // The sampling thread's own.
    CpuWatch cpu_watch_;
    uint64_t watched_period_ = 0;
    int64_t library_work_ = 0;
};

SCOPELINE_AT_LOAD RegisterCollector sample_kind([](const Options& options) {
    return options.automatic ? std::make_shared<SampleCollector>() : std::shared_ptr<Collector>();
});

}  // namespace

Interpreter latest_interpreter() {
    return locked(
        [](OpenSessions&) { return offered_interpreter ? *offered_interpreter : Interpreter(); });
}

void offer_interpreter(const Interpreter& interpreter) noexcept {
    error_boundary([&] {
        locked([&](OpenSessions& state) {
            delete std::exchange(offered_interpreter, new Interpreter(interpreter));
            for (const SessionRef& session : state.open)
                for_each_of_kind<SampleCollector>(session->collectors,
                                                  [](auto& one) { one.begin_sampling(); });
        });
    });
}

}  // namespace scopeline::detail
