// Whether the process gets the CPU that it asks for.
#pragma once

#include <map>
#include <string_view>

#include "os/quotas.hpp"
#include "os/scheduling.hpp"

namespace scopeline::detail {

struct CpuReading {
    const char* name;
    int64_t value;  // since the last reading, unless it is a peak
    bool is_peak = false;
    double unit = 1;
};

class CpuWatch {
  public:
    // Empty until a reading is due. `thread` is the one that steps.
    std::vector<CpuReading> read(int64_t time, int thread);
    // The time until the next reading is not to count.
    void forget() { totals_.clear(), demands_.clear(); }

  private:
    std::optional<int64_t> count_busy_threads(int64_t time);

    int64_t due_ = 0, census_due_ = 0, census_time_ = 0, census_pause_ = 100'000'000;
    int thread_ = 0;
    std::optional<CpuQuota> quota_;
    std::map<std::string_view, int64_t> totals_;
    std::map<int, int64_t> demands_;  // time running or runnable, by thread
};

}  // namespace scopeline::detail
