#include "collectors/tensors/device_ledger.hpp"

#include "base/limits.hpp"
#include "os/clock.hpp"

namespace scopeline::detail {
namespace {

// "h.11/mlp" as "h.*/mlp".
std::string with_blocks_folded(std::string path) {
    for (size_t dot = 0; (dot = path.find('.', dot)) != std::string::npos;) {
        const size_t end = std::min(path.find_first_not_of("0123456789", ++dot), path.size());
        if (end > dot && (end == path.size() || path[end] == '/' || path[end] == '.'))
            path.replace(dot, end - dot, "*");
    }
    return path;
}

int64_t weight_of(const TensorGroup& group) {
    const std::vector<int64_t>& history = group.history;
    return history.empty() ? group.bytes : history.back() - history[history.size() / 4];
}

void add_group(TensorGroup& sum, const TensorGroup& more) {
    sum.bytes += more.bytes;
    sum.history.resize(more.history.size());
    for (size_t at = 0; at < more.history.size(); ++at) sum.history[at] += more.history[at];
}

std::vector<TensorGroup> with_rest_joined(std::vector<TensorGroup> groups, size_t most) {
    std::stable_sort(groups.begin(), groups.end(), [](const auto& left, const auto& right) {
        return weight_of(left) > weight_of(right);
    });
    std::map<std::string, TensorGroup> rests;
    for (; groups.size() > most; groups.pop_back()) {
        const TensorGroup& last = groups.back();
        add_group(
            rests.try_emplace(last.kind, TensorGroup{last.kind, "", "", 0, true}).first->second,
            last);
    }
    for (auto& rest : rests) groups.push_back(std::move(rest.second));
    return groups;
}

}  // namespace

const char* name_of(TensorKind kind) {
    constexpr const char* names[] = {"other",           "parameters",  "gradients",
                                     "optimizer state", "activations", "earlier"};
    return names[size_t(kind)];
}

DeviceLedger::DeviceLedger(Ticks start) : running_{start} { cell_for({TensorKind::earlier}); }

uint32_t DeviceLedger::cell_for(const TensorPlace& place) {
    if (const auto known = by_place_.find(place); known != by_place_.end()) return known->second;
    if (cells_.size() >= limits::tensor_places && (place.slot != none || place.line != 0))
        return cell_for({place.kind});
    cells_.push_back({place});
    return by_place_[place] = uint32_t(cells_.size() - 1);
}

int64_t& DeviceLedger::at_peak(uint32_t number) {
    Cell& cell = cells_[number];
    if (std::exchange(cell.peak, peaks_) != peaks_) cell.at_peak = cell.live;
    return cell.at_peak;
}

void DeviceLedger::change(uint32_t number, int64_t bytes) {
    at_peak(number);
    Cell& cell = cells_[number];
    cell.most = std::max(cell.most, cell.live += bytes);
    live_ += bytes;
}

DeviceLedger::Holding DeviceLedger::add(int64_t bytes, const TensorPlace& place) {
    const uint32_t cell = cell_for(place);
    change(cell, bytes);
    return {bytes, cell, none, peaks_};
}

DeviceLedger::Holding DeviceLedger::add_earlier(int64_t bytes) {
    const int64_t unseen = bytes - std::clamp<int64_t>(cells_[earlier_cell].live, 0, bytes);
    change(earlier_cell, unseen);
    at_peak(earlier_cell) += unseen;
    peak_.bytes += unseen;
    for (Curve* curve : {&running_, &with_peak_})
        for (Point& point : curve->points) point.bytes += unseen;
    return {bytes, earlier_cell};
}

void DeviceLedger::move(Holding& holding, const TensorPlace& place) {
    const uint32_t cell = cell_for(place);
    if (std::exchange(holding.peak, peaks_) != peaks_) holding.cell_at_peak = holding.cell;
    change(std::exchange(holding.cell, cell), -holding.bytes);
    change(cell, holding.bytes);
    if (holding.cell_at_peak == none) return;
    const TensorKind then = cells_[holding.cell_at_peak].place.kind;
    if (then != TensorKind::other && then != TensorKind::earlier && then != place.kind) return;
    at_peak(std::exchange(holding.cell_at_peak, cell)) -= holding.bytes;
    at_peak(cell) += holding.bytes;
}

void DeviceLedger::note_level(const TensorPlace& place, uint64_t step) {
    running_.add(live_, place.slot);
    if (live_ <= peak_.bytes) return;
    peak_ = {live_, place, step};
    ++peaks_;
    has_peak_in_step_ = true;
}

void DeviceLedger::Curve::add(int64_t bytes, uint32_t slot) {
    const auto higher = [](const Point& left, const Point& right) {
        return left.bytes < right.bytes ? right : left;
    };
    if (events++ % stride != 0) {
        if (bytes > points.back().bytes) points.back() = {now(), bytes, slot};
        return;
    }
    if (points.size() == limits::tensor_curve) {
        for (size_t at = 0; at < points.size(); at += 2)
            points[at / 2] = higher(points[at], points[at + 1]);
        points.resize(points.size() / 2);
        stride *= 2;
    }
    points.push_back({now(), bytes, slot});
}

void DeviceLedger::note_failure(int64_t bytes, const TensorPlace& place, uint64_t step) {
    at_failure_ = live_bytes();
    failure_ = {live_, place, step};
    refused_bytes_ = bytes;
    ++failures_;
}

std::vector<int64_t> DeviceLedger::live_bytes() const {
    std::vector<int64_t> bytes;
    bytes.reserve(cells_.size());
    for (const Cell& cell : cells_) bytes.push_back(cell.live);
    return bytes;
}

void DeviceLedger::end_step(uint64_t step, bool is_recorded) {
    if (std::exchange(has_peak_in_step_, false)) std::swap(with_peak_, running_), peak_.step = step;
    running_.points.clear();
    running_ = {now(), std::move(running_.points)};
    if (!is_recorded || steps_++ % stride_ != 0) return;
    if (history_.size() == limits::tensor_history) {
        for (size_t at = 2; at < history_.size(); at += 2)
            history_[at / 2] = std::move(history_[at]);
        history_.resize(history_.size() / 2);
        stride_ *= 2;
    }
    history_.push_back({step, live_bytes()});
}

void DeviceLedger::forget_steps() {
    history_.clear();
    steps_ = peak_.step = failure_.step = 0;
    stride_ = 1;
}

void DeviceLedger::begin_anew(Ticks time, uint64_t step) {
    forget_steps();
    for (Cell& cell : cells_) cell.most = cell.live;
    peak_ = {live_, {}, step};
    ++peaks_;
    has_peak_in_step_ = true;
    running_ = {time};
    failures_ = 0;
}

std::vector<TensorGroup> DeviceLedger::groups_of(const PlaceNames& names,
                                                 const std::vector<int64_t>& bytes,
                                                 bool over_steps) const {
    std::map<std::tuple<TensorKind, std::string, uint32_t>, TensorGroup> folded;
    for (size_t cell = 0; cell < bytes.size(); ++cell) {
        TensorGroup own{"", "", "", bytes[cell]};
        for (size_t at = 0; over_steps && at < history_.size(); ++at)
            own.history.push_back(cell < history_[at].bytes.size() ? history_[at].bytes[cell] : 0);
        if (own.bytes <= 0 && !any_in(own.history, [](int64_t then) { return then > 0; })) continue;
        const auto [kind, slot, line] = cells_[cell].place;
        const std::string path = with_blocks_folded(names.path(slot));
        add_group(
            folded
                .try_emplace({kind, path, line}, TensorGroup{name_of(kind), path, names.line(line)})
                .first->second,
            own);
    }
    std::vector<TensorGroup> groups;
    for (auto& item : folded) groups.push_back(std::move(item.second));
    return with_rest_joined(std::move(groups),
                            over_steps ? limits::growing_tensor_groups : limits::tensor_groups);
}

DeviceTensors DeviceLedger::report(const PlaceNames& names, const TimeScale& scale,
                                   std::optional<uint64_t> step, bool is_whole) const {
    const auto level = [&](const Moment& moment, const std::vector<int64_t>& bytes) {
        return TensorLevel{moment.bytes, step ? std::optional(moment.step) : std::nullopt,
                           names.path(moment.place.slot), names.line(moment.place.line),
                           groups_of(names, bytes, false)};
    };
    DeviceTensors found;
    for (const Weighing& weighing : history_) found.history_steps.push_back(int64_t(weighing.step));
    if (!history_.empty()) found.growing = groups_of(names, live_bytes(), true);
    if (!is_whole) return found;

    std::vector<int64_t> then;
    for (const Cell& cell : cells_) then.push_back(cell.peak == peaks_ ? cell.at_peak : cell.live);
    found.peak = level(peak_, then);
    found.latest = level({live_, {}, step.value_or(0)}, live_bytes());
    if ((found.failures = failures_))
        found.failure = level(failure_, at_failure_), found.refused_bytes = refused_bytes_;
    const Curve& curve = has_peak_in_step_ ? running_ : with_peak_;
    for (const Point& point : curve.points) {
        found.curve_times.push_back(scale.duration(ticks_between(curve.start, point.time)));
        found.curve_bytes.push_back(point.bytes);
        found.curve_paths.push_back(names.path(point.slot));
    }
    return found;
}

}  // namespace scopeline::detail
