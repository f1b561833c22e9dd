// Calls that began before a window opened and ended inside it. A node counts them whole, and this
// list lets the window count only its own part.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "runtime/counter.hpp"

namespace scopeline::detail {

struct Straddler {
    uint32_t node;
    uint64_t ordinal;  // among the node's calls, from 1
    Ticks begun, end, duration;

    bool straddles(Ticks time) const { return is_before(begun, time) && !is_before(end, time); }
};

class Straddlers {
  public:
    // For the log's thread.
    bool precedes_a_window(Ticks time) const {
        return !windows_.empty() && is_before(time, windows_.back());
    }

    void set_windows(const std::vector<Ticks>& starts) {
        windows_ = starts;
        std::sort(windows_.begin(), windows_.end());
        const std::lock_guard lock(mutex_);
        calls_.erase(std::remove_if(calls_.begin(), calls_.end(),
                                    [&](const Straddler& call) { return !matters(call); }),
                     calls_.end());
    }

    void offer(const Straddler& call) {
        if (!matters(call)) return;
        const std::lock_guard lock(mutex_);
        calls_.push_back(call);
    }

    // For any thread.
    std::vector<Straddler> copy() const {
        const std::lock_guard lock(mutex_);
        return calls_;
    }

  private:
    bool matters(const Straddler& call) const {
        return std::any_of(windows_.begin(), windows_.end(),
                           [&](Ticks start) { return call.straddles(start); });
    }

    std::vector<Ticks> windows_;
    mutable std::mutex mutex_;
    std::vector<Straddler> calls_;
};

}  // namespace scopeline::detail
