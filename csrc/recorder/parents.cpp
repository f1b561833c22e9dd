#include "recorder/parents.hpp"

#include "base/limits.hpp"

namespace scopeline::detail {

TrailRef Trails::offer(TrailRef trail) {
    if (by_path_.size() >= sweep_at_) {
        for (auto one = by_path_.begin(); one != by_path_.end();)
            one = one->second.expired() ? by_path_.erase(one) : std::next(one);
        sweep_at_ = 2 * by_path_.size() + 64;
    }
    if (TrailRef known = find(trail->key))
        trail = std::move(known);
    else
        by_path_[trail->key.path] = trail;
    if (latest_.size() == limits::outlasting_parents) latest_.pop_front();
    return latest_.emplace_back(std::move(trail));
}

TrailRef Trails::find(const Parent& parent) const {
    const auto known = by_path_.find(parent.path);
    return known == by_path_.end() ? nullptr : known->second.lock();
}

void Trails::clear() noexcept {
    by_path_.clear();
    latest_.clear();
    sweep_at_ = 0;
}

}  // namespace scopeline::detail
