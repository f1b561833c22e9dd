#include "recorder/gpu_scope_stack.hpp"

namespace scopeline::detail {
namespace {

bool is_gpu(Device device, const ThreadLog& log) {
    return device == Device::cuda || (device == Device::inherited && log.gpu_by_default);
}

}  // namespace

Loss loss_for(cuda::Skip skip) {
    switch (skip) {
        case cuda::Skip::unavailable:
            return Loss::gpu_unavailable;
        case cuda::Skip::capture:
            return Loss::gpu_capture;
        case cuda::Skip::pool_full:
            return Loss::gpu_pool;
        default:
            return Loss::gpu_error;
    }
}

bool Marks::needs_stream(const ThreadLog& log, Device declared) const {
    const Device device = declared == Device::inherited ? enclosing_device(log) : declared;
    return is_gpu(device, log) && enclosing_giver(log) == none;
}

void Marks::open(ThreadLog& log, Node& node, Language language, Target&& target) {
    if (target.device == Device::cuda) log.begin_detours();
    const bool declares = target.device != Device::inherited;
    const bool gives = target.source == Target::Source::given;
    const Device device = node.device = declares ? target.device : enclosing_device(log);
    const size_t giver = gives ? marks_.size() : enclosing_giver(log);
    node.has_given_stream = giver != none;
    Mark& mark = marks_.emplace_back(std::move(target), device, giver);

    if (log.forwards_nvtx) {
        if (!node.nvtx_label) node.nvtx_label = nvtx::register_label(node.name);
        mark.range.begin(static_cast<nvtx::Label>(node.nvtx_label), log.track != 0);
    }
    // Native code names its stream or is timed on the host alone: a guess would give wrong times.
    const bool timed = is_gpu(device, log) && (gives || language == Language::python);
    if (!timed || node.kind == Node::Kind::overflow) return;

    if (giver == another_stack) return log.count(Loss::gpu_stream);
    const Target& source = giver == none ? mark.target : marks_[giver].target;
    if (source.source == Target::Source::unknown)
        return log.count(cuda::is_ready() ? Loss::gpu_stream : Loss::gpu_unavailable);
    const cuda::Skip skip = mark.pair.begin(source.stream, log.thread);
    if (skip != cuda::Skip::no) return log.count(loss_for(skip));
    mark.start_order = ++log.gpu_records;
    for (size_t outer = marks_.size() - 1; outer-- > 0;)
        if (mark.pair.nest_in(marks_[outer].pair)) break;
}

void Marks::close(ThreadLog& log, const Node& node, std::optional<Ticks> end) {
    Mark& mark = marks_.back();
    if (mark.pair && !end) log.count(Loss::gpu_partial);
    if (mark.pair && end) {
        const cuda::Skip skip = mark.pair.end(
            {log.shared_from_this(), &node, log.thread, node.key, uint32_t(log.track >> 32),
             mark.opened, *end, mark.start_order, ++log.gpu_records, mark.inputs_key});
        if (skip != cuda::Skip::no) log.count(loss_for(skip));
    }
    marks_.pop_back();
}

size_t Marks::enclosing_giver(const ThreadLog& log) const {
    if (!marks_.empty()) return marks_.back().giver;
    return log.floor->parent && log.floor->parent->has_given_stream ? another_stack : none;
}

// A task follows the scope that created it.
Device Marks::enclosing_device(const ThreadLog& log) const {
    if (!marks_.empty()) return marks_.back().device;
    return log.floor->parent ? log.floor->parent->device : Device::inherited;
}

}  // namespace scopeline::detail
