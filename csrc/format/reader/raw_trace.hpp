// What is kept of another tool's events until the file ends: 24 bytes for each.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "format/reader/input_shapes.hpp"

namespace scopeline::detail {

constexpr int64_t never_ended = INT64_MAX;

// What many slices have in common. Its texts are numbers in RawTrace::texts.
struct Label {
    uint32_t row;
    uint32_t name;
    uint32_t category;
    uint32_t op_name;
    std::optional<int32_t> device;
    uint32_t shape;
};

struct Slice {
    int64_t start;
    int64_t end;
    uint32_t label;
    uint32_t link;  // an async slice's stack; else its correlation plus 1, or 0
};

// The slices of one pid and tid. Async ones have a row of their own.
struct TraceRow {
    uint32_t pid;
    uint32_t tid;
    bool is_async;
    std::vector<Slice> slices{};
};

// A begin or an end, which is paired once all are in.
struct SliceEdge {
    uint64_t stack;
    int64_t time;
    uint32_t label;
    bool begins;
};

using Samples = std::vector<std::pair<int64_t, double>>;

class RawTrace {
  public:
    // The details are counters and shapes.
    explicit RawTrace(bool keep_details) : keeps_details_(keep_details) {}

    void add(const RawEvent& event);
    void add(const Slice& slice) {
        std::vector<Slice>& slices = rows[labels[slice.label].row].slices;
        if (slices.size() == slices.capacity()) make_room(slices);
        slices.push_back(slice);
    }
    // Of a complete event. Nothing if its times are not valid.
    std::optional<Slice> slice_of(const RawEvent& event);
    uint32_t label_of(const RawEvent& event, bool is_async);
    // Whether such an event is only counted.
    static bool passes_over(char phase);
    void add_member(std::string_view key, std::string_view value);
    // Makes a slice of each begin. Returns the labels of the ends that closed nothing.
    std::vector<uint32_t> pair_edges();

    Interner texts;
    InputShapes shapes;
    std::vector<Label> labels;
    std::vector<TraceRow> rows;
    std::map<std::pair<uint32_t, std::string>, Samples> counters;  // by pid and name
    std::map<uint32_t, std::string> process_names, process_labels;
    std::map<std::pair<uint32_t, uint32_t>, std::string> thread_names;
    uint32_t rank = none, world_size = 0;
    int64_t base_time = 0;
    bool has_samples = false, lists_gpus = false;
    uint64_t events = 0;
    uint64_t untimed = 0;  // slices whose times are no numbers, or out of range

  private:
    static void make_room(std::vector<Slice>& slices);
    void add_edge(const RawEvent& event, char phase);
    void add_counter(const RawEvent& event);
    void add_metadata(const RawEvent& event);
    uint32_t text_id(std::string_view value) { return texts.intern(text_of(value)); }

    const bool keeps_details_;
    Interner spellings_;  // of labels, undecoded: most events cost this one look-up
    std::map<std::tuple<uint32_t, uint32_t, bool>, uint32_t> row_ids_;
    std::vector<SliceEdge> edges_;
    Joiner joiner_;
};

}  // namespace scopeline::detail
