#include "format/reader/raw_trace.hpp"

#include <cmath>

#include <algorithm>
#include <utility>
#include "format/reader/values.hpp"
#include "os/memory.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t long_row = 1 << 14;

// The begins of one stack that wait for an end. Each step takes constant time, however deep it is.
class Waiting {
  public:
    explicit Waiting(size_t names) : nearest_(names, none) {}

    void push(uint32_t name, uint32_t row, size_t slice) {
        begins_.push_back(
            {name, std::exchange(nearest_[name], uint32_t(begins_.size())), row, slice});
    }

    // The nearest begin of that name or, given `none`, of any.
    Slice* pop(uint32_t name, std::vector<TraceRow>& rows) {
        if (name == none && !begins_.empty()) name = begins_.back().name;
        if (name == none || nearest_[name] == none) return nullptr;
        Begin& begin = begins_[nearest_[name]];
        nearest_[name] = begin.previous;
        begin.ended = true;
        Slice* slice = &rows[begin.row].slices[begin.slice];
        while (!begins_.empty() && begins_.back().ended) begins_.pop_back();
        return slice;
    }

    void clear() {
        for (const Begin& begin : begins_) nearest_[begin.name] = none;
        begins_.clear();
    }

  private:
    struct Begin {
        uint32_t name;
        uint32_t previous;  // of the same name
        uint32_t row;
        size_t slice;
        bool ended = false;
    };

    std::vector<Begin> begins_;
    std::vector<uint32_t> nearest_;
};

}  // namespace

void RawTrace::add(const RawEvent& event) {
    const char phase = event.phase();
    events += phase != '\0';
    switch (phase) {
        case 'X':
            if (const std::optional<Slice> slice = slice_of(event)) return add(*slice);
            return void(++untimed);
        case 'B':
        case 'E':
        case 'b':
        case 'e':
        case 'S':
        case 'F':
            return add_edge(event, phase);
        case 'C':
            return add_counter(event);
        case 'M':
            return add_metadata(event);
    }
}

// A long row is copied seldom, and its room costs nothing until it is written.
void RawTrace::make_room(std::vector<Slice>& slices) {
    if (slices.size() < long_row) return;
    std::vector<Slice> larger;
    larger.reserve(4 * slices.size());
    prefer_huge_pages(larger.data(), larger.capacity() * sizeof(Slice));
    larger.assign(slices.begin(), slices.end());
    slices = std::move(larger);
}

void RawTrace::add_member(std::string_view key, std::string_view value) {
    if (key == "distributedInfo") {
        rank = number_of<uint32_t>(member_of(value, "rank")).value_or(none);
        world_size = number_of<uint32_t>(member_of(value, "world_size")).value_or(0);
    }
    if (key == "baseTimeNanoseconds")
        base_time = std::clamp<int64_t>(number_of<int64_t>(value).value_or(0), 0, longest_time);
    if (key == "samples" || key == "stackFrames") has_samples = true;
    if (key == "deviceProperties") lists_gpus = value.find('{') != value.npos;
}

bool RawTrace::passes_over(char phase) {
    return phase != '\0' && std::string_view("XBEbeSFCM").find(phase) == std::string_view::npos;
}

std::optional<Slice> RawTrace::slice_of(const RawEvent& event) {
    constexpr int64_t invalid = INT64_MIN;
    const int64_t start = nanoseconds_of(event.ts).value_or(invalid);
    // Chrome writes a duration of -1 for what has not ended.
    const int64_t duration =
        event.dur.empty() || event.dur == "null" ? -1 : nanoseconds_of(event.dur).value_or(invalid);
    if (start == invalid || duration == invalid || start + duration > longest_time)
        return std::nullopt;
    const auto correlation =
        event.correlation.empty() ? std::nullopt : number_of<uint64_t>(event.correlation);
    return Slice{start, duration < 0 ? never_ended : start + duration, label_of(event, false),
                 correlation ? uint32_t(*correlation + 1) : 0};
}

void RawTrace::add_edge(const RawEvent& event, char phase) {
    const std::optional<int64_t> time = nanoseconds_of(event.ts);
    if (!time) return void(++untimed);
    const bool is_async = phase != 'B' && phase != 'E';
    const uint32_t label = label_of(event, is_async);
    uint64_t stack = labels[label].row;
    if (is_async) {
        // S and F pair by name across processes; b and e nest within one, unless the id is global.
        const bool is_legacy = phase == 'S' || phase == 'F';
        const std::string_view global = member_of(event.id2, "global");
        const std::string_view owner = is_legacy ? event.name : global.empty() ? event.pid : "";
        stack = hash_of_text(joiner_(is_legacy, owner, event.cat, event.scope, event.id, global,
                                     member_of(event.id2, "local"))) |
                uint64_t{1} << 63;
    }
    edges_.push_back({stack, *time, label, phase == 'B' || phase == 'b' || phase == 'S'});
}

void RawTrace::add_counter(const RawEvent& event) {
    const std::optional<int64_t> time = keeps_details_ ? nanoseconds_of(event.ts) : std::nullopt;
    if (!time) return;
    const uint32_t pid = text_id(event.pid);
    std::string name = text_of(event.name);
    if (!event.id.empty()) name += '[' + text_of(event.id) + ']';
    for_each_member(event.args, [&](std::string_view key, std::string_view text) {
        const std::optional<double> value = number_of<double>(text);
        if (!value || !std::isfinite(*value)) return;
        const std::string series = key == name || key == "value" ? name : name + ' ' + as_text(key);
        counters[{pid, series}].emplace_back(*time, *value);
        if (counters.size() > trace_limits::labels)
            refuse_past(trace_limits::labels, "distinct names");
    });
}

void RawTrace::add_metadata(const RawEvent& event) {
    const std::string kind = text_of(event.name), name = text_of(member_of(event.args, "name"));
    if (kind == "process_name") process_names[text_id(event.pid)] = name;
    if (kind == "process_labels")
        process_labels[text_id(event.pid)] = text_of(member_of(event.args, "labels"));
    if (kind == "thread_name") thread_names[{text_id(event.pid), text_id(event.tid)}] = name;
}

uint32_t RawTrace::label_of(const RawEvent& event, bool is_async) {
    const uint32_t shape = keeps_details_ ? shapes.number_of(event) : none;
    std::string_view spelling =
        joiner_(is_async, event.pid, event.tid, event.name, event.cat, event.op_name, event.device);
    if (shape != none) spelling = joiner_.with_number(spelling, shape);
    const uint32_t label = spellings_.intern(spelling);
    if (label < labels.size()) return label;

    const uint32_t pid = text_id(event.pid), tid = text_id(event.tid);
    const auto [row, added] = row_ids_.try_emplace({pid, tid, is_async}, uint32_t(rows.size()));
    if (added) rows.push_back({pid, tid, is_async});
    labels.push_back({row->second, text_id(event.name), text_id(event.cat), text_id(event.op_name),
                      number_of<int32_t>(event.device), shape});
    return label;
}

std::vector<uint32_t> RawTrace::pair_edges() {
    std::vector<SliceEdge> edges = std::move(edges_);
    std::stable_sort(edges.begin(), edges.end(), [](const SliceEdge& left, const SliceEdge& right) {
        return std::pair(left.stack, left.time) < std::pair(right.stack, right.time);
    });
    Waiting waiting(texts.size());
    std::vector<uint32_t> strays;
    uint32_t stack = 0;
    for (size_t at = 0; at < edges.size(); ++at) {
        const SliceEdge& edge = edges[at];
        if (at == 0 || edge.stack != edges[at - 1].stack) {
            waiting.clear();
            ++stack;
        }
        const Label& label = labels[edge.label];
        TraceRow& row = rows[label.row];
        if (edge.begins) {
            waiting.push(label.name, label.row, row.slices.size());
            row.slices.push_back({edge.time, never_ended, edge.label, row.is_async ? stack : 0});
        } else if (Slice* slice =
                       waiting.pop(texts[label.name].empty() ? none : label.name, rows)) {
            slice->end = edge.time;
        } else {
            strays.push_back(edge.label);
        }
    }
    return strays;
}

}  // namespace scopeline::detail
