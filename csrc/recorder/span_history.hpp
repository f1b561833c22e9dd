// A thread's latest spans apart from its log, with what it takes to tell whose they are.
#pragma once

#include <deque>

#include "recorder/thread_log.hpp"

namespace scopeline::detail {

struct SpanHistory {
    // Not a Paths, whose indexes would take most of the time of copying a short call.
    struct Name {
        uint32_t above;  // an earlier one, or none
        std::string bytes;
    };
    struct Scope {
        uint32_t name;
        Claim claim;
        uint64_t outermost;  // that node's key, or 0
        bool is_outermost, is_automatic;
    };

    uint64_t thread;
    std::string name{};
    std::vector<Name> names{};
    std::vector<Scope> scopes{};
    std::vector<SpanCopy> spans{};      // oldest first. Each `node` is a position among the scopes.
    std::optional<Ticks> lost_until{};  // if any that was asked for may have been overwritten

    // For any thread.
    static SpanHistory of(const ThreadLog& log, Ticks since);
    // Its two halves. Between them each `node` is still an index in the log's tree.
    static SpanHistory without_names(const ThreadLog& log, Ticks since);
    void take_names_from(const ThreadLog& log);

    // Returns the path there of each name.
    std::vector<uint32_t> intern_in(Paths& paths) const;
};

using HistoryRef = std::shared_ptr<const SpanHistory>;

// Those of logs that have ended, while calls that they worked for may go on.
struct EndedHistories {
    std::deque<HistoryRef> kept;  // oldest first
    std::optional<Ticks> lost_until;
    size_t bytes = 0;

    void add(HistoryRef history);
    void clear() noexcept { kept.clear(), lost_until.reset(), bytes = 0; }
};

}  // namespace scopeline::detail
