#include "format/reader/producers.hpp"

#include <algorithm>
#include <set>

namespace scopeline::detail {
namespace {

using Text = std::string_view;

struct FileFacts {
    const Interner& texts;
    std::set<Text> processes{};
    std::set<Text> thread_categories{};  // those of slices that are not async

    // As a name, a category, a pid or a tid.
    bool mentions(Text text) const { return texts.find(text) != none; }
};

// All the slices that have one name and category on one thread.
struct SliceKind {
    Text name, category, op_name;
    Text pid, process, thread;  // a process or thread with no name has its id
    std::optional<int32_t> device_argument;
    bool is_async;

    // What the rules decide, beside a better name.
    bool is_work = true;  // false for a repeat or a summary of other slices
    std::optional<int32_t> gpu{};
    bool can_have_children = true;
    std::optional<uint64_t> step{};
};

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

// One name for all steps, so that their children add up. The second spelling is Paddle's.
void numbered_steps(SliceKind& kind, const FileFacts&) {
    for (const Text marker : {"ProfilerStep#", "ProfileStep#"}) {
        if (!starts_with(kind.name, marker)) continue;
        const auto number = number_of<uint64_t>(kind.name.substr(marker.size()));
        if (number) kind.name = kind.name.substr(0, marker.size() - 1);
        if (!kind.gpu) kind.step = number;
    }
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

constexpr void (*producer_rules[])(SliceKind&, const FileFacts&) = {
    mxnet,        kineto, legacy_autograd, tensorflow_1, tensorflow_2,
    onnx_runtime, paddle, numbered_steps,  clang,        bazel};

template <class Key>
std::string_view name_or(const std::map<Key, std::string>& names, Key key, std::string_view id) {
    const auto found = names.find(key);
    return found == names.end() || found->second.empty() ? id : found->second;
}

std::string numbered(const char* noun, std::string_view id) {
    if (id.empty()) return noun;
    const bool is_number = id.find_first_not_of("-0123456789") == id.npos;
    return is_number ? noun + (' ' + std::string(id)) : std::string(id);
}

// As in "rank 3", "Rank_3 CPU" or "python [rank=3]".
std::optional<uint32_t> rank_named_in(std::string text) {
    for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? char(letter + 32) : letter;
    for (size_t at = 0; (at = text.find("rank", at)) != text.npos; ++at) {
        const size_t digits = text.find_first_not_of(" _-:=#", at + 4);
        const bool is_word = at == 0 || text[at - 1] < 'a' || text[at - 1] > 'z';
        if (!is_word || digits == text.npos || contains(text.substr(0, at), "local")) continue;
        if (const auto rank = number_after(Text(text).substr(digits), "")) return uint32_t(*rank);
    }
    return std::nullopt;
}

std::vector<std::string> listed(const Interner& texts) {
    std::vector<std::string> list;
    for (uint32_t id = 0; id < texts.size(); ++id) list.emplace_back(texts[id]);
    return list;
}

}  // namespace

Meanings find_meanings(const RawTrace& trace) {
    const Interner& texts = trace.texts;
    FileFacts file{texts};
    for (const auto& process : trace.process_names) file.processes.insert(process.second);
    for (const Label& label : trace.labels)
        if (!trace.rows[label.row].is_async) file.thread_categories.insert(texts[label.category]);
    std::vector<bool> has_slices(trace.labels.size());
    for (const TraceRow& row : trace.rows)
        for (const Slice& slice : row.slices) has_slices[slice.label] = true;

    Interner names, categories;
    std::vector<Meaning> meanings;
    for (const Label& label : trace.labels) {
        const TraceRow& row = trace.rows[label.row];
        SliceKind kind{texts[label.name],
                       texts[label.category],
                       texts[label.op_name],
                       texts[row.pid],
                       name_or(trace.process_names, row.pid, texts[row.pid]),
                       name_or(trace.thread_names, {row.pid, row.tid}, texts[row.tid]),
                       label.device,
                       row.is_async};
        for (const auto rule : producer_rules) rule(kind, file);
        Meaning meaning{kind.is_work, kind.can_have_children, none, none, kind.gpu, kind.step,
                        label.shape};
        if (kind.is_work && has_slices[meanings.size()]) {
            meaning.name = names.intern(kind.name.empty() ? "(unnamed)" : kind.name);
            if (!kind.category.empty()) meaning.category = categories.intern(kind.category);
        }
        meanings.push_back(meaning);
    }
    return {std::move(meanings), listed(names), listed(categories)};
}

// Processes are named after their ranks, or else they all have steps and are numbered from 0.
std::map<uint32_t, uint32_t> ranks_of_processes(const RawTrace& trace,
                                                const std::set<uint32_t>& with_steps) {
    std::map<uint32_t, uint32_t> by_name, by_number;
    std::set<uint32_t> named, pids;
    for (const TraceRow& row : trace.rows) pids.insert(row.pid);
    for (uint32_t pid : pids) {
        const std::string id(trace.texts[pid]);
        if (const auto rank = rank_named_in(process_title(trace, pid) + ' ' + id))
            named.insert(by_name[pid] = *rank);
        if (const auto number = number_of<uint32_t>(id);
            with_steps.count(pid) && number.value_or(none) < with_steps.size())
            by_number[pid] = *number;
    }
    if (named.size() > 1) return by_name;
    if (by_number.size() < std::max<size_t>(with_steps.size(), 2)) by_number.clear();
    return by_number;
}

std::string process_title(const RawTrace& trace, uint32_t pid) {
    const std::string id(trace.texts[pid]);
    std::string title(name_or(trace.process_names, pid, ""));
    if (title.empty()) return id.empty() ? id : numbered("process", id);
    if (const std::string_view labels = name_or(trace.process_labels, pid, ""); !labels.empty())
        title.append(" ").append(labels);
    constexpr size_t longest_real_pid = 7;  // MXNet's others are hashes of the name
    return id.empty() || id.size() > longest_real_pid ? title : title + " (" + id + ')';
}

std::string thread_title(const RawTrace& trace, const TraceRow& row) {
    const std::string unnamed = numbered("thread", trace.texts[row.tid]);
    return std::string(name_or(trace.thread_names, {row.pid, row.tid}, unnamed)) +
           (row.is_async ? " (async)" : "");
}

}  // namespace scopeline::detail
