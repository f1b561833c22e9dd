// Ties an imported trace's kernels to the calls that launched them.
#pragma once

#include "format/reader/parts.hpp"
#include "format/reader/producers.hpp"
#include "profile/analysis/gpu_idle.hpp"

namespace scopeline::detail {

class GpuWork {
  public:
    // The parts are in order, and the trace runs from `first` to `last`.
    GpuWork(std::vector<Part>& parts, const Meanings& meanings, int64_t first, int64_t last);

    // While the parts still have their slices.
    std::vector<DeviceUsage> measure_devices();
    // What the other threads of its process launched for that part.
    std::vector<BorrowedLaunch> borrowed_by(size_t part) const;

    // These take a host's slice that has a link. It may have launched nothing.
    std::optional<int64_t> time_launched_by(const Slice& slice) const;
    void file_under(const Slice& slice, uint32_t entry);

    void add_kernels_to(std::vector<Entry>& entries) const;

  private:
    struct Kernel {
        uint64_t key;  // rank and link
        uint32_t name;
        uint32_t span;
        std::vector<DeviceSpan>* device;
    };

    struct Launch {
        uint32_t part;
        uint32_t first_kernel, end_kernel;
        int64_t start, time;
    };

    void gather_kernels();
    void match_launches();
    void find_callers();
    const Meaning& meaning_of(const Slice& slice) const { return meanings_.by_label[slice.label]; }

    std::vector<Part>& parts_;
    const Meanings& meanings_;
    const int64_t first_, last_;
    std::map<std::pair<uint32_t, int32_t>, std::vector<DeviceSpan>> devices_;  // by rank and number
    std::vector<Kernel> kernels_;
    std::vector<int64_t> durations_;  // of those
    std::vector<Launch> launches_;    // a slice's link becomes its position plus 1, or `none`
    std::vector<uint32_t> callers_;   // by part: the one that it works for
    std::vector<bool> runs_backward_;
    std::map<uint64_t, CallTimes> by_entry_and_name_;
};

}  // namespace scopeline::detail
