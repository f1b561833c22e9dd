// What each tool means by its slices. To add a tool, add a rule to producers.cpp.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "format/reader/raw_trace.hpp"

namespace scopeline::detail {

struct Meaning {
    bool is_work = false;
    bool can_have_children = true;
    uint32_t name = none;
    uint32_t category = none;
    std::optional<int32_t> gpu{};
    std::optional<uint64_t> step{};
    uint32_t shape = none;
};

struct Meanings {
    std::vector<Meaning> by_label;
    std::vector<std::string> names;
    std::vector<std::string> categories;
};

Meanings find_meanings(const RawTrace& trace);

// By pid, for a file that holds several ranks. Otherwise it is empty.
std::map<uint32_t, uint32_t> ranks_of_processes(const RawTrace& trace,
                                                const std::set<uint32_t>& with_steps);

// As reports and viewers show them.
std::string process_title(const RawTrace& trace, uint32_t pid);
std::string thread_title(const RawTrace& trace, const TraceRow& row);

}  // namespace scopeline::detail
