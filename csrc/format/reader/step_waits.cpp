#include "format/reader/step_waits.hpp"

namespace scopeline::detail {
namespace {

// Of spans in order of start.
class CoveredTime {
  public:
    explicit CoveredTime(const WaitFinder::Spans& spans) {
        for (const auto& [start, end] : spans) {
            if (pieces_.empty() || start > pieces_.back().end)
                pieces_.push_back({start, end, before(start)});
            pieces_.back().end = std::max(pieces_.back().end, end);
        }
    }

    int64_t within(const Step& step) const {
        return before(step.start + step.duration) - before(step.start);
    }

  private:
    struct Piece {
        int64_t start, end, earlier;
    };

    int64_t before(int64_t time) const {
        auto at = std::partition_point(pieces_.begin(), pieces_.end(),
                                       [&](const Piece& piece) { return piece.start < time; });
        if (at == pieces_.begin()) return 0;
        --at;
        return at->earlier + std::min(time, at->end) - at->start;
    }

    std::vector<Piece> pieces_;
};

}  // namespace

void WaitFinder::place_in(std::vector<Step>& steps, uint32_t rank) && {
    if (collectives.empty()) return;
    std::sort(work.begin(), work.end());
    const CoveredTime working(work);
    work.insert(work.end(), collectives.begin(), collectives.end());
    std::sort(work.begin(), work.end());
    const CoveredTime either(work);
    for (Step& step : steps)
        if (step.rank == rank) step.waiting = either.within(step) - working.within(step);
}

}  // namespace scopeline::detail
