// What each tool means by its slices. To add a tool, add a rule to producers.cpp.
#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "format/reader/interner.hpp"

namespace scopeline::detail {

struct FileFacts {
    const Interner& texts;
    std::set<std::string_view> processes{};
    std::set<std::string_view> thread_categories{};  // those of slices that are not async

    // As a name, a category, a pid or a tid.
    bool mentions(std::string_view text) const { return texts.find(text) != none; }
};

// All the slices that have one name and category on one thread.
struct SliceKind {
    std::string_view name, category, op_name;
    std::string_view pid, process, thread;  // a process or thread with no name has its id
    std::optional<int32_t> device_argument;
    bool is_async;

    // What the rules decide, beside a better name.
    bool is_work = true;  // false for a repeat or a summary of other slices
    std::optional<int32_t> gpu{};
    bool can_have_children = true;
    std::optional<uint64_t> step{};
};

void apply_producer_rules(SliceKind& kind, const FileFacts& file);

}  // namespace scopeline::detail
