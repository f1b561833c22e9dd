#include "collectors/tensors/tensor_ledger.hpp"

#include "os/clock.hpp"

namespace scopeline::detail {
namespace {

constexpr int64_t least_growth_for_a_checkpoint = 64 << 20;

const TensorCall* outermost_of(const TensorCall* call) {
    while (call && call->caller) call = call->caller.get();
    return call;
}

std::string failure_warning(const DeviceTensors& found) {
    const TensorLevel& then = *found.failure;
    return "Memory ran out on " + found.device +
           (then.step ? " in step " + format_count(*then.step) : "") +
           (then.path.empty() ? "" : ", in " + then.path) +
           (then.line.empty() ? "" : " (" + then.line + ')') +
           ". The view tensors says what filled it.";
}

}  // namespace

void TensorLedger::begin_anew(Ticks time) {
    start_ = time;
    refused_ = 0;
    calls_.begin_anew();
    for (auto& item : devices_) item.second.begin_anew(time, step_);
}

void TensorLedger::end_step(const EndedStep& step) {
    if (step.is_recorded) step_ = step.step.number;
    for (auto& item : devices_) item.second.end_step(step_, step.is_recorded);
    start_ = now();
    ++step_;
    has_steps_ = true;
}

void TensorLedger::forget_steps() {
    step_ = 0;
    for (auto& item : devices_) item.second.forget_steps();
}

bool TensorLedger::has_room() { return blocks_.size() < limits::tensors || (++refused_, false); }

void TensorLedger::remove(Blocks::iterator block) {
    const DeviceLedger::Holding& holding = block->second.holding;
    if (const auto saving = savings_.find(block->first); saving != savings_.end()) {
        calls_.save(saving->second.call.get(), -saving->second.bytes);
        savings_.erase(saving);
    }
    device(block->second.device).remove(holding);
    blocks_.erase(block);
}

bool TensorLedger::note(const TensorEvent& event, const TensorSource& source) {
    using Kind = TensorEvent::Kind;
    const auto known = blocks_.find(event.address);
    const int64_t bytes =
        event.bytes || known == blocks_.end() ? event.bytes : known->second.holding.bytes;
    if (bytes == 0) return false;
    if (known != blocks_.end()) remove(known);

    if (!source.is_helper)
        latest_call_ =
            source.recorder && !is_paused_ ? calls_.innermost(*source.recorder, view) : nullptr;
    const TensorPlace place{TensorKind::other, latest_call_ ? latest_call_->slot : none,
                            source.line};
    DeviceLedger& ledger = device(event.device);
    if (event.kind == Kind::allocation) {
        if (!has_room()) return false;
        blocks_.emplace(event.address, Block{event.device, ledger.add(bytes, place), place});
        if (source.recorder) calls_.mark(source.recorder->thread, event.next_node, latest_call_);
    }
    if (event.in_use) ledger.agree_with(*event.in_use);
    if (event.kind == Kind::failure) return ledger.note_failure(bytes, place, step_), true;
    if (is_paused_) return false;
    calls_.take(latest_call_.get(), event.device != host_device,
                event.kind == Kind::release ? -bytes : bytes);
    ledger.note_level(place, step_);

    // The kernel kills with no warning, but only once the pages are touched.
    if (event.device != host_device ||
        ledger.live() < next_checkpoint_ + least_growth_for_a_checkpoint)
        return false;
    next_checkpoint_ = ledger.live() + ledger.live() / 16;
    return true;
}

void TensorLedger::mark(const Recorder& recorder, uint64_t next_node) {
    if (is_paused_) return;
    const TensorCallRef call = calls_.innermost(recorder, view);
    calls_.mark(recorder.thread, next_node, call);
    const Node& node = *recorder.current;
    if (!call || role_in(node.category) != roles::module) return;
    if (next_node != unreadable_nodes) calls_.save(call.get(), 0);
    if (layers_.size() < limits::finished_entries) layers_[node.key] = call->slot;
}

uint32_t TensorLedger::owner_of(TensorKind kind, uint64_t owner) {
    if (kind == TensorKind::parameter) {
        const auto layer = layers_.find(owner);
        return layer == layers_.end() ? none : layer->second;
    }
    const auto parameter = blocks_.find(owner);
    if (parameter == blocks_.end() || place_of(parameter->second).kind != TensorKind::parameter)
        return none;
    return place_of(parameter->second).slot;
}

bool TensorLedger::label(TensorKind kind, const TensorLabel& label, uint64_t thread) {
    auto known = blocks_.find(label.address);
    const bool is_unseen = known == blocks_.end();
    if (is_unseen) {
        if (!has_room()) return false;
        DeviceLedger& ledger = device(label.device);
        const bool is_earlier = label.is_earlier || ledger.cells().front().live >= label.bytes;
        const auto holding =
            is_earlier ? ledger.add_earlier(label.bytes) : ledger.add(label.bytes, {});
        known = blocks_.emplace(label.address, Block{label.device, holding, {}, true}).first;
        if (!is_earlier && !is_paused_) ledger.note_level({}, step_);
    }
    Block& block = known->second;
    const TensorPlace before = place_of(block);
    const bool is_state =
        before.kind >= TensorKind::parameter && before.kind <= TensorKind::optimizer;
    if (kind == TensorKind::activation) {
        if (!is_state) save(block, label, thread);
    } else if (!is_state || (before.kind == kind && before.slot == none)) {
        device(block.device).move(block.holding, {kind, owner_of(kind, label.owner)});
    }
    return is_unseen;
}

// It counts for the first node that saved it, until a call that has nothing to do with that does.
void TensorLedger::save(Block& block, const TensorLabel& label, uint64_t thread) {
    const TensorCallRef call = calls_.maker_of(thread, label.owner);
    const auto [at, is_first] = savings_.try_emplace(label.address);
    Saving& saving = at->second;
    if (!is_first && saving.call &&
        (!call || outermost_of(call.get()) == outermost_of(saving.call.get())))
        return;
    calls_.save(saving.call.get(), -saving.bytes);
    saving = {call, thread, label.owner, label.bytes};
    calls_.save(call.get(), label.bytes);
    device(block.device)
        .move(block.holding,
              {TensorKind::activation, call ? call->slot : block.made.slot, block.made.line});
}

void TensorLedger::release_unseen(uintptr_t address) {
    if (const auto block = blocks_.find(address); block != blocks_.end() && block->second.is_unseen)
        remove(block);
}

void TensorLedger::release_saved(uint64_t thread, const std::vector<uint64_t>& nodes) {
    calls_.forget_marks(thread);
    for (auto saving = savings_.begin(); saving != savings_.end();) {
        const Saving& one = saving->second;
        if (one.thread != thread || !std::binary_search(nodes.begin(), nodes.end(), one.node)) {
            ++saving;
            continue;
        }
        calls_.save(one.call.get(), -one.bytes);
        Block& block = blocks_.at(saving->first);
        if (place_of(block).kind == TensorKind::activation)
            device(block.device).move(block.holding, block.made);
        saving = savings_.erase(saving);
    }
}

TensorLedger TensorLedger::totals() const {
    TensorLedger copy;
    copy.devices_ = devices_;
    copy.calls_.scopes = calls_.scopes;
    copy.step_ = step_, copy.refused_ = refused_, copy.has_steps_ = has_steps_;
    return copy;
}

void TensorLedger::add_to(Snapshot& snapshot, const std::vector<std::string>& lines,
                          bool is_whole) const {
    const auto& scopes = calls_.scopes;
    const PlaceNames names{[&](uint32_t slot) {
                               return slot == none ? ""
                                                   : scopes.paths.joined(scopes.slots[slot].path);
                           },
                           [&](uint32_t line) { return lines[line]; }};
    for (const auto& [number, ledger] : devices_) {
        DeviceTensors found = ledger.report(
            names, snapshot.scale, has_steps_ ? std::optional(step_) : std::nullopt, is_whole);
        found.device = number == host_device ? "cpu" : "cuda:" + std::to_string(number);
        if (found.failure) snapshot.profile.warnings.push_back(failure_warning(found));
        snapshot.resources().tensors.push_back(std::move(found));
    }
    count_loss(snapshot.profile, Loss::tensors, refused_);
    if (is_whole && !devices_.empty() && !snapshot.profile.threads.empty())
        add_figures_to(snapshot);
}

void TensorLedger::add_figures_to(Snapshot& snapshot) const {
    const bool on_gpu = devices_.rbegin()->first != host_device;
    const auto& slots = calls_.scopes.slots;
    std::unordered_map<const OpenCalls::Peaks*, Figures> held;
    for (const auto& item : devices_)
        for (const DeviceLedger::Cell& cell : item.second.cells())
            if (const auto [kind, slot, line] = cell.place; slot != none && cell.most > 0 &&
                                                            kind != TensorKind::other &&
                                                            kind != TensorKind::activation)
                add_figure(held[&slots[slot].value],
                           {groups::tensors, name_of(kind), double(cell.most)});
    std::vector<Entry>& entries = snapshot.profile.entries;
    const auto first = ptrdiff_t(entries.size());
    calls_.scopes.add_to(snapshot, [&](Entry& entry, const OpenCalls::Peaks& peaks) {
        if (!peaks.has_run) return;
        Figures& figures = entry.measure.figures = held[&peaks];
        add_figure(figures, {groups::tensors, "peak", double(peaks.taken[on_gpu])});
        if (peaks.saved) add_figure(figures, {groups::tensors, "saved", double(*peaks.saved)});
        for (Figure& figure : figures) figure.is_peak = true;
    });
    entries.erase(std::remove_if(entries.begin() + first, entries.end(),
                                 [](const Entry& entry) { return entry.measure.figures.empty(); }),
                  entries.end());
}

}  // namespace scopeline::detail
