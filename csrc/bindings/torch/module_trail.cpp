#include "bindings/torch/module_trail.hpp"

namespace scopeline::detail {

void ModuleTrail::forget_unneeded(std::vector<NodeRange> needed) {
    const nb::ft_lock_guard lock(mutex);
    const size_t old = stretches.size() - recent_stretches;
    std::copy_if(pins_.begin(), pins_.end(), std::back_inserter(needed),
                 [&](const NodeRange& pin) { return pin.first <= stretches[old].first; });
    std::sort(needed.begin(), needed.end(),
              [](const auto& left, const auto& right) { return left.first < right.first; });

    size_t kept = 0;
    auto range = needed.begin();
    for (size_t at = 0; at < old; ++at) {
        const Stretch stretch = stretches[at];
        while (range != needed.end() && range->end < stretch.first) ++range;
        // Those on either side of a range too: they lead from one call to the next.
        if (range != needed.end() && range->first <= stretches[at + 1].first && !stretch.forgotten)
            stretches[kept++] = stretch;
        else if (kept > 0 && stretches[kept - 1].forgotten)
            stretches[kept - 1].lowest = std::min(stretches[kept - 1].lowest, stretch.lowest);
        else
            stretches[kept++] = Stretch::forgotten_from(stretch.first, stretch.lowest);
    }
    stretches.erase(stretches.begin() + ptrdiff_t(kept), stretches.begin() + ptrdiff_t(old));

    if (kept > most_old_stretches) {
        const uint64_t first = stretches.front().first;
        stretches.erase(stretches.begin(),
                        stretches.begin() + ptrdiff_t(kept - most_old_stretches));
        stretches.front() = Stretch::forgotten_from(first, 0);
    }
    // The more there is to go through, the rarer, so that a note costs the same on average.
    full_size_ = stretches.size() + std::max(fewest_between_sweeps, kept / 2);
}

}  // namespace scopeline::detail
