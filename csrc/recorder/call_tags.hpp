// The tags of outermost calls that are open, by the call's number or the guard's.
#pragma once

#include <list>
#include <unordered_map>

#include "profile/tags.hpp"

namespace scopeline::detail {

// A call that was tagged only from another stack may end unnoticed, so the oldest make room.
class CallTags {
  public:
    // False past the limit. A tag that `passes_through` from an inner call is kept only for as long
    // as no other has given it another value.
    bool set(uint64_t call, const Tag& tag, bool passes_through);
    Tags take(uint64_t call);
    void clear() noexcept { by_call_.clear(), calls_.clear(); }

  private:
    struct Tagged {
        uint64_t call;
        Tags tags{};
        uint32_t disputed = 0, own = 0;  // a bit for each
    };

    std::list<Tagged> calls_;  // oldest first
    std::unordered_map<uint64_t, std::list<Tagged>::iterator> by_call_;
};

}  // namespace scopeline::detail
