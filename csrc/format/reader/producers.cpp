#include "format/reader/producers.hpp"

#include <algorithm>

#include "format/reader/values.hpp"

namespace scopeline::detail {
namespace {

using Text = std::string_view;

bool starts_with(Text text, Text start) { return text.substr(0, start.size()) == start; }
bool ends_with(Text text, Text end) {
    return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}
bool contains(Text text, Text part) { return text.find(part) != text.npos; }
bool is_any(Text text, std::initializer_list<Text> choices) {
    return std::find(choices.begin(), choices.end(), text) != choices.end();
}

std::optional<int32_t> number_after(Text text, Text marker) {
    const size_t at = text.find(marker);
    if (at == text.npos) return std::nullopt;
    text.remove_prefix(at + marker.size());
    return number_of<int32_t>(text.substr(0, text.find_first_not_of("0123456789")));
}

void mark_as_kernel(SliceKind& kind, int32_t device) {
    kind.gpu = device;
    kind.can_have_children = false;  // kernels on one stream can overlap
}

// Every operator is written twice: on its device's thread, and as an async slice.
void mxnet(SliceKind& kind, const FileFacts& file) {
    if (kind.is_async && is_any(kind.category, {"operator", "Custom Operator"}) &&
        file.thread_categories.count(kind.category))
        kind.is_work = false;
    if (starts_with(kind.process, "gpu/")) kind.gpu = number_after(kind.process, "gpu/");
}

// ONNX Runtime and Paddle name their device categories as Kineto did in 2021.
void kineto(SliceKind& kind, const FileFacts&) {
    if (is_any(kind.category,
               {"kernel", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset"})) {
        constexpr int32_t most_devices = 64;  // a larger pid is a real process
        const int32_t pid = number_of<int32_t>(kind.pid).value_or(0);
        mark_as_kernel(kind,
                       kind.device_argument.value_or(pid >= 0 && pid < most_devices ? pid : 0));
    }
    if (is_any(kind.category, {"gpu_user_annotation", "cuda_sync"})) kind.is_work = false;
    if (kind.category == "Trace" &&
        (is_any(kind.pid, {"Spans", "Traces"}) || starts_with(kind.name, "PyTorch Profiler")))
        kind.is_work = false;
}

// One name for all steps, so that their children add up.
void pytorch_steps(SliceKind& kind, const FileFacts&) {
    constexpr Text marker = "ProfilerStep#";
    if (!starts_with(kind.name, marker)) return;
    const auto number = number_of<uint64_t>(kind.name.substr(marker.size()));
    if (number) kind.name = kind.name.substr(0, marker.size() - 1);
    if (!kind.gpu) kind.step = number;
}

// Its tid is the device.
void legacy_autograd(SliceKind& kind, const FileFacts&) {
    if (kind.pid == "CUDA functions") kind.gpu = number_of<int32_t>(kind.thread).value_or(0);
}

// Each kernel or copy is on its stream, and again on "stream:all" or "memcpy".
void tensorflow_1(SliceKind& kind, const FileFacts& file) {
    if (!ends_with(kind.process, " Compute")) return;
    if (!contains(kind.process, "/stream:") && !contains(kind.process, "/memcpy")) return;
    mark_as_kernel(kind, number_after(kind.process, "gpu:")
                             .value_or(number_after(kind.process, "GPU:").value_or(0)));
    const auto is_stream = [](Text process) {
        return number_after(process, "/stream:").has_value();
    };
    if (!is_stream(kind.process) &&
        std::any_of(file.processes.begin(), file.processes.end(), is_stream))
        kind.is_work = false;
}

// Beside its streams, a device has rows that are derived from them, such as "XLA Ops".
void tensorflow_2(SliceKind& kind, const FileFacts&) {
    const std::optional<int32_t> device = number_after(kind.process, "/device:GPU:");
    if (!device || ends_with(kind.process, " Compute")) return;
    mark_as_kernel(kind, *device);
    if (!starts_with(kind.thread, "Stream #")) kind.is_work = false;
}

// Names are per node of the graph.
void onnx_runtime(SliceKind& kind, const FileFacts&) {
    if (kind.op_name.empty()) return;
    if (ends_with(kind.name, "_kernel_time")) kind.name = kind.op_name;
    for (Text fence : {"_fence_before", "_fence_after"})
        if (ends_with(kind.name, fence)) kind.name = fence.substr(1);
}

// As in "matmul[12.345 us]".
void paddle(SliceKind& kind, const FileFacts&) {
    if (!ends_with(kind.name, " us]") && !ends_with(kind.name, " ms]")) return;
    const size_t open = kind.name.rfind('[');
    if (open == kind.name.npos || open == 0) return;
    const Text duration = kind.name.substr(open + 1, kind.name.size() - open - sizeof " us]");
    if (number_of<double>(duration)) kind.name = kind.name.substr(0, open);
}

void clang(SliceKind& kind, const FileFacts& file) {
    if (starts_with(kind.name, "Total ") &&
        (starts_with(kind.process, "clang") || file.mentions("Total ExecuteCompiler") ||
         file.mentions("Total ExecuteLinker")))
        kind.is_work = false;
}

void bazel(SliceKind& kind, const FileFacts&) {
    if (kind.thread == "Critical Path") kind.is_work = false;
}

}  // namespace

void apply_producer_rules(SliceKind& kind, const FileFacts& file) {
    for (auto rule : {mxnet, kineto, legacy_autograd, pytorch_steps, tensorflow_1, tensorflow_2,
                      onnx_runtime, paddle, clang, bazel})
        rule(kind, file);
}

}  // namespace scopeline::detail
