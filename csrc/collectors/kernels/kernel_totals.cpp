#include "collectors/kernels/kernel_totals.hpp"

namespace scopeline::detail {

void KernelTotals::add(const TimedKernel& kernel, uint64_t period) {
    Key key{kernel.place, kernel.captured, kernel.name, kernel.stream};
    auto found = cells.find(key);
    if (found == cells.end() && cells.size() >= limits::kernel_cells)
        found = cells.find(key = {none, none, 0, kernel.stream});
    if (found == cells.end()) {
        const uint64_t row_key = pair_key(key.name, key.stream);
        if (!row_numbers.count(row_key)) {
            rows.push_back({key.name, key.stream});
            row_numbers[row_key] = uint32_t(rows.size() - 1);
        }
        found = cells.emplace(key, Cell{row_numbers[row_key]}).first;
    }
    losses[size_t(Loss::kernel_scopes)] += key.name == 0;
    losses[size_t(Loss::graph_kernels)] += kernel.is_capture_unknown;

    Cell& cell = found->second;
    rows[cell.row].times.add(kernel.duration);
    ++cell.calls;
    cell.total += kernel.duration;
    if (first_step && is_before(kernel.launched, first_step)) {
        cell.before_steps += kernel.duration;
    } else if (!running_step || !is_before(kernel.launched, running_step)) {
        if (std::exchange(cell.step, step) != step) cell.in_running_step = 0;
        cell.in_running_step += kernel.duration;
    }

    if (spans.size() == limits::kernel_spans) {
        spans.pop_front();
        ++losses[size_t(Loss::events)];
    }
    spans.push_back({kernel, period});
    spans.back().kernel.name = key.name;
}

void KernelTotals::end_step(bool is_recorded, Ticks time) {
    ++step;
    running_step = time;
    if (is_recorded) return;
    first_step = time;
    for (auto& [key, cell] : cells) cell.before_steps = cell.total;
}

void KernelTotals::forget_steps() {
    first_step = running_step = 0;
    for (auto& [key, cell] : cells)
        cell.before_steps = 0, cell.in_running_step = cell.total, cell.step = step;
}

}  // namespace scopeline::detail
