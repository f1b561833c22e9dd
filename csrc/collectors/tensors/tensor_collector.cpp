#include "collectors/tensors/tensor_collector.hpp"

#include <mutex>

#include "collectors/samples/stack_name.hpp"
#include "collectors/tensors/tensor_ledger.hpp"
#include "os/fork.hpp"
#include "os/process.hpp"
#include "session/output.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

// Any thread may free a tensor, so sessions are reached here and not through its recorder.
// An allocation takes a microsecond with its tensor, and can afford the lock.
struct Followers {
    std::mutex mutex;
    std::vector<TensorLedger*> ledgers;
    std::vector<std::string> lines{""};
    std::unordered_map<uint64_t, uint32_t> lines_by_stack;

    uint32_t line_of(uint64_t stack, const Interpreter& interpreter, InterpreterThread thread) {
        if (const auto known = lines_by_stack.find(stack); known != lines_by_stack.end())
            return known->second;
        if (lines_by_stack.size() >= limits::tensor_stacks) lines_by_stack.clear();
        const std::string line = own_line(interpreter, thread);
        const auto at = uint32_t(std::find(lines.begin(), lines.end(), line) - lines.begin());
        if (at == lines.size() && at < limits::tensor_lines) lines.push_back(line);
        return lines_by_stack[stack] = at < lines.size() ? at : 0;
    }
};

Followers& followers() {
    static auto* const instance = new Followers;
    return *instance;
}

template <class Visit>
void for_each_ledger(Visit visit) {
    const std::lock_guard lock(followers().mutex);
    for (TensorLedger* ledger : followers().ledgers) visit(*ledger);
}

// A thread that has no recorder has no scope, and must not be given a row.
const Recorder* recorder_if_any() { return own_recorder() ? synced_recorder() : nullptr; }

uint64_t own_thread_serial() { return own_recorder() ? own_recorder()->thread : 0; }

class TensorCollector final : public Collector {
  public:
    // Unless it `is_whole`, it may have begun late, and only says what grows.
    explicit TensorCollector(bool is_whole) : is_whole_(is_whole) {}
    ~TensorCollector() override {
        leave();
        // Another thread may have been changing it as the process forked.
        if (pid_ != own_pid()) static_cast<void>(ledger_.release());
    }

    void start(Ticks time) override {
        const std::lock_guard lock(followers().mutex);
        ledger_->view = view;
        ledger_->begin_anew(time);
        followers().ledgers.push_back(ledger_.get());
    }
    void pause() override {
        change([&] { ledger_->set_paused(true); });
    }
    void resume(Ticks) override {
        change([&] { ledger_->set_paused(false); });
    }
    void end_step(const EndedStep& step) override {
        change([&] { ledger_->end_step(step); });
    }
    void forget_steps() override {
        change([&] { ledger_->forget_steps(); });
    }

    std::shared_ptr<Collector> reset(Ticks time) override {
        auto ended = std::make_shared<TensorCollector>(is_whole_);
        change([&] { *ended->ledger_ = ledger_->totals(), ledger_->begin_anew(time); });
        return ended;
    }

    void stop() override {
        leave();
        change([&] { *ledger_ = ledger_->totals(); });
    }

    void add_to(Snapshot& snapshot) const override {
        std::unique_lock lock(followers().mutex);
        const TensorLedger totals = ledger_->totals();
        const std::vector<std::string> lines = followers().lines;
        lock.unlock();
        totals.add_to(snapshot, lines, is_whole_);
    }

  private:
    template <class Action>
    static void change(Action action) {
        const std::lock_guard lock(followers().mutex);
        action();
    }

    void leave() {
        change([&] {
            erase_where(followers().ledgers, [&](auto* one) { return one == ledger_.get(); });
        });
    }

    const bool is_whole_;
    const int pid_ = own_pid();
    std::unique_ptr<TensorLedger> ledger_ = std::make_unique<TensorLedger>();
};

SCOPELINE_AT_LOAD ResetAfterFork forget_tensors({[] { new (&followers()) Followers; }});
SCOPELINE_AT_LOAD RegisterCollector
    tensor_kind([](const Options& options) -> std::shared_ptr<Collector> {
        if (!options.memory && !options.automatic) return nullptr;
        return std::make_shared<TensorCollector>(options.memory);
    });

}  // namespace

void note_tensor(const TensorEvent& event, const Interpreter& interpreter) noexcept {
    error_boundary([&] {
        const Recorder* recorder = recorder_if_any();
        const bool is_made = event.kind != TensorEvent::Kind::release;
        InterpreterThread thread;
        const uint64_t stack =
            interpreter.own_stack && (is_made || !recorder) ? interpreter.own_stack(thread) : 0;
        bool is_due = false;
        for_each_ledger([&](TensorLedger& ledger) {
            const uint32_t line =
                stack && is_made ? followers().line_of(stack, interpreter, thread) : 0;
            is_due = ledger.note(event, {recorder, !recorder && !stack, line}) || is_due;
        });
        if (is_due) RegisterOutputHooks::for_each([](const OutputHooks& hooks) { hooks.hurry(); });
    });
}

uint64_t mark_nodes(uint64_t next_node) noexcept {
    return error_boundary([&]() -> uint64_t {
        const Recorder* recorder = synced_recorder();
        if (!recorder) return 0;
        for_each_ledger([&](TensorLedger& ledger) { ledger.mark(*recorder, next_node); });
        return recorder->current.acquire()->key;
    });
}

std::vector<size_t> label_tensors(TensorKind kind,
                                  const std::vector<TensorLabel>& labels) noexcept {
    return error_boundary([&] {
        std::vector<size_t> unseen;
        const uint64_t thread = own_thread_serial();
        for_each_ledger([&](TensorLedger& ledger) {
            for (size_t at = 0; at < labels.size(); ++at)
                if (ledger.label(kind, labels[at], thread)) unseen.push_back(at);
        });
        return unseen;
    });
}

void release_tensor(uintptr_t address) noexcept {
    for_each_ledger([&](TensorLedger& ledger) { ledger.release_unseen(address); });
}

void release_saved(const std::vector<uint64_t>& nodes) noexcept {
    error_boundary([&] {
        for_each_ledger(
            [&](TensorLedger& ledger) { ledger.release_saved(own_thread_serial(), nodes); });
    });
}

}  // namespace scopeline::detail
