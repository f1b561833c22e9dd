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

bool GpuScopeStack::needs_stream(const ThreadLog& log, Device declared) const {
    const Device device = declared == Device::inherited ? enclosing_device(log) : declared;
    return is_gpu(device, log) && enclosing_giver(log) == none;
}

void GpuScopeStack::open(ThreadLog& log, Node& node, Language language, Target&& target) {
    if (target.device == Device::cuda) log.begin_detours();
    const bool declares = target.device != Device::inherited;
    const bool gives = target.source == Target::Source::given;
    const Device device = node.device = declares ? target.device : enclosing_device(log);
    const size_t giver = gives ? scopes_.size() : enclosing_giver(log);
    node.has_given_stream = giver != none;
    GpuScope& scope = scopes_.emplace_back(std::move(target), device, giver);

    if (log.forwards_nvtx) {
        if (!node.nvtx_label) node.nvtx_label = nvtx::register_label(node.name);
        scope.range.begin(static_cast<nvtx::Label>(node.nvtx_label), log.track != 0);
    }
    // Native code names its stream or is timed on the host alone: a guess would give wrong times.
    const bool timed = is_gpu(device, log) && (gives || language != Language::native);
    if (node.kind == Node::Kind::overflow) return;
    if (!timed) return time_as_phase(log);

    if (giver == another_stack) return log.count(Loss::gpu_stream);
    const Target& source = giver == none ? scope.target : scopes_[giver].target;
    if (source.source == Target::Source::unknown)
        return log.count(cuda::is_ready() ? Loss::gpu_stream : Loss::gpu_unavailable);
    const cuda::Skip skip = scope.pair.begin(source.stream, log.thread);
    if (skip != cuda::Skip::no) return log.count(loss_for(skip));
    scope.start_order = ++log.gpu_records;
    for (size_t outer = scopes_.size() - 1; outer-- > 0;)
        if (!scopes_[outer].is_only_phase && scope.pair.nest_in(scopes_[outer].pair)) break;
}

// The program did not ask for this, so a failure shows only as a call with no GPU time.
void GpuScopeStack::time_as_phase(ThreadLog& log) {
    GpuScope& scope = scopes_.back();
    const auto is_phase = [](const GpuScope& outer) { return outer.target.is_phase; };
    if (!is_phase(scope) || scope.target.source == Target::Source::unknown ||
        std::any_of(scopes_.begin(), scopes_.end() - 1, is_phase))
        return;
    scope.is_only_phase = true;
    if (scope.pair.begin(scope.target.stream, log.thread) == cuda::Skip::no)
        scope.start_order = ++log.gpu_records;
}

void GpuScopeStack::close(ThreadLog& log, const Node& node, std::optional<Ticks> end) {
    GpuScope& scope = scopes_.back();
    if (scope.pair && !end && !scope.is_only_phase) log.count(Loss::gpu_partial);
    if (scope.pair && end) {
        const cuda::Skip skip =
            scope.pair.end({log.shared_from_this(), &node, log.thread, node.key,
                            uint32_t(log.track >> 32), scope.opened, *end, scope.start_order,
                            ++log.gpu_records, scope.inputs_key, scope.is_only_phase});
        if (skip != cuda::Skip::no && !scope.is_only_phase) log.count(loss_for(skip));
    }
    scopes_.pop_back();
}

size_t GpuScopeStack::enclosing_giver(const ThreadLog& log) const {
    if (!scopes_.empty()) return scopes_.back().giver;
    return log.floor->parent && log.floor->parent->has_given_stream ? another_stack : none;
}

// A task follows the scope that created it.
Device GpuScopeStack::enclosing_device(const ThreadLog& log) const {
    if (!scopes_.empty()) return scopes_.back().device;
    return log.floor->parent ? log.floor->parent->device : Device::inherited;
}

}  // namespace scopeline::detail
