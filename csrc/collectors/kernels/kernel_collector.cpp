// The kernels of one session. Each counts in the period in which its record arrives.
#include "collectors/kernels/kernel_feed.hpp"
#include "collectors/kernels/kernel_profile.hpp"
#include "cuda/driver.hpp"
#include "profile/analysis/collective_names.hpp"

namespace scopeline::detail {
namespace {

class KernelCollector final : public Collector, public KernelSink {
  public:
    explicit KernelCollector(const Options& options) : options_(options) {}

    void start(Ticks time) override {
        periods_.push_back({time});
        start_ = time;
        feed_kernels_to(std::static_pointer_cast<KernelCollector>(shared_from_this()));
    }

    void pause() override {
        const std::lock_guard lock(mutex_);
        if (!periods_.back().end) periods_.back().end = now();
    }

    void resume(Ticks time) override {
        const std::lock_guard lock(mutex_);
        // No kernel is still on its way after so many others.
        if (periods_.size() == limits::gpu_pairs) periods_.pop_front();
        periods_.push_back({time, 0, periods_.back().number + 1});
    }

    void stop() override { pause(); }

    void end_step(const EndedStep& step) override {
        const std::lock_guard lock(mutex_);
        totals_.end_step(step.is_recorded, now());
    }

    void forget_steps() override {
        const std::lock_guard lock(mutex_);
        totals_.forget_steps();
    }

    std::shared_ptr<Collector> reset(Ticks) override {
        auto ended = std::make_shared<KernelCollector>(options_);
        const std::lock_guard lock(mutex_);
        std::swap(totals_, ended->totals_);
        ended->failure_ = failure_;
        ended->was_attached_ = was_attached_;
        return ended;
    }

    bool may_wait() const override { return true; }
    void catch_up() override { deliver_ended_kernels(); }

    void finish() override {
        std::unique_lock lock(mutex_);
        const Ticks end = periods_.back().end;
        const bool has_lost_records = has_lost_records_;
        lock.unlock();
        const uint64_t missing = stop_feeding(*this, start_, end, has_lost_records);
        lock.lock();
        if (!has_lost_records_) totals_.losses[size_t(Loss::kernels_unfinished)] += missing;
    }

    void note_attached() override {
        const std::lock_guard lock(mutex_);
        was_attached_ = true;
    }

    void note_failure(const std::string& reason) override {
        const std::lock_guard lock(mutex_);
        failure_ = reason;
    }

    void deliver(const KernelBatch& batch) override {
        const std::lock_guard lock(mutex_);
        totals_.losses[size_t(Loss::kernels)] += batch.lost;
        has_lost_records_ = has_lost_records_ || batch.lost > 0;
        for (const TimedKernel& kernel : batch.kernels) {
            // With no launch, it goes by the latest period.
            const Period* period =
                kernel.is_launch_known ? period_at(kernel.launched) : &periods_.back();
            if (period) totals_.add(kernel, period->number);
        }
        for (const BlockingCall& call : batch.blocking_calls) {
            if (totals_.blocking_calls.size() == limits::kernel_spans)
                totals_.blocking_calls.pop_front();
            totals_.blocking_calls.push_back(call);
        }
    }

    void add_to(Snapshot&) const override {}

    void revise(Snapshot& snapshot) const override {
        std::unique_lock lock(mutex_);
        const KernelTotals totals = totals_;
        const std::string warning =
            warning_of_failure(!totals.rows.empty(), snapshot.profile.processes.front().is_child);
        lock.unlock();
        if (!warning.empty()) snapshot.profile.warnings.push_back(warning);
        for (size_t loss = 0; loss < loss_kinds; ++loss)
            count_loss(snapshot.profile, Loss(loss), totals.losses[loss]);
        if (!totals.rows.empty()) add_kernels(snapshot, totals, options_.events);
    }

  private:
    struct Period {
        Ticks start, end = 0;
        uint64_t number = 0;
    };

    const Period* period_at(Ticks time) const {
        auto period = periods_.rbegin();
        while (period != periods_.rend() && is_before(time, period->start)) ++period;
        const bool holds =
            period != periods_.rend() && (!period->end || is_before(time, period->end));
        return holds ? &*period : nullptr;
    }

    std::string warning_of_failure(bool has_kernels, bool is_child) const {
        // Of the processes that a recording reaches, many have no use for a GPU.
        if (failure_.empty() && (was_attached_ || options_.background || is_child)) return "";
        if (has_kernels)
            return "Kernels were timed only for a while, so GPU times cover only part of each "
                   "scope's calls: " +
                   failure_ + '.';
        const std::string reason =
            failure_.empty() ? cuda::reason_for(cuda::Skip::unavailable) : failure_;
        return "No kernel was timed: " + reason +
               ". Scopes with device=\"cuda\" still get stream times.";
    }

    const Options options_;
    mutable std::mutex mutex_;
    Ticks start_ = 0;
    std::deque<Period> periods_;
    KernelTotals totals_;
    std::string failure_;
    bool was_attached_ = false, has_lost_records_ = false;
};

SCOPELINE_AT_LOAD RegisterCollector
    kernel_kind([](const Options& options) -> std::shared_ptr<Collector> {
        if (!options.kernels) return nullptr;
        read_communication_words();
        return std::make_shared<KernelCollector>(options);
    });

}  // namespace
}  // namespace scopeline::detail
