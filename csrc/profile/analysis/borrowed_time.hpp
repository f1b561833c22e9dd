// The GPU time that other threads of an imported trace queued for a slice: autograd's threads for
// whatever called backward(), and any thread for a step.
#pragma once

#include "profile/spans.hpp"

namespace scopeline::detail {

inline bool is_step_name(std::string_view name) {
    return name == "ProfilerStep" || name == "ProfileStep";
}

class BorrowedTime {
  public:
    explicit BorrowedTime(const std::vector<BorrowedLaunch>& launches = {}) {
        Sums sums;
        for (const BorrowedLaunch& launch : launches) {
            add_time(sums.all, launch.gpu);
            sums.backward += launch.is_backward ? launch.gpu : 0;
            starts_.push_back(launch.start);
            before_.push_back(sums);
        }
    }

    int64_t within(int64_t start, int64_t end, std::string_view name) const {
        if (starts_.empty() || end <= start) return 0;
        const Sums &first = before(start), &last = before(end);
        return is_step_name(name) ? last.all - first.all : last.backward - first.backward;
    }

  private:
    struct Sums {
        int64_t all = 0, backward = 0;
    };

    const Sums& before(int64_t time) const {
        return before_[size_t(std::lower_bound(starts_.begin(), starts_.end(), time) -
                              starts_.begin())];
    }

    std::vector<int64_t> starts_;
    std::vector<Sums> before_ = std::vector<Sums>(1);
};

}  // namespace scopeline::detail
