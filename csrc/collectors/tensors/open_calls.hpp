// The calls in which tensors come and go. A call is first seen at its first such event, and until
// then it has taken nothing, so scopes need tell nobody as they begin or end.
#pragma once

#include <deque>

#include "recorder/recorder.hpp"
#include "session/scope_table.hpp"

namespace scopeline::detail {

struct TensorCall {
    std::shared_ptr<TensorCall> caller;
    uint32_t slot;
    Ticks start;
    int64_t taken[2] = {};  // on the host, and on GPUs
    int64_t saved = 0;
};

using TensorCallRef = std::shared_ptr<TensorCall>;

class OpenCalls {
  public:
    // The most of any one call, with the calls inside it.
    struct Peaks {
        int64_t taken[2] = {};
        std::optional<int64_t> saved;
        bool has_run = false;               // since the last reset
        std::vector<TensorCallRef> latest;  // more than one only while tasks wait in it
    };

    ScopeTable<Peaks> scopes;

    // Null outside any scope.
    TensorCallRef innermost(const Recorder& recorder, const GuardView& view);

    void take(TensorCall* call, bool on_gpu, int64_t bytes);
    void save(TensorCall* call, int64_t bytes);
    void begin_anew();

    // The thread's autograd nodes below that number are the call's, unless an earlier mark has
    // them.
    void mark(uint64_t thread, uint64_t next_node, const TensorCallRef& call);
    TensorCallRef maker_of(uint64_t thread, uint64_t node) const;
    void forget_marks(uint64_t thread) { marks_.erase(thread); }

  private:
    struct Mark {
        uint64_t end;
        TensorCallRef call;
    };

    TensorCallRef call_at(const Recorder& recorder, const Node* node);

    std::unordered_map<uint64_t, std::deque<Mark>> marks_;  // by thread
};

}  // namespace scopeline::detail
