// Reaches the workers that exist before a recording starts.
//
// A process shares one page with all that it forks or follows, and posts the tickets of its
// recordings there. An idle worker has no thread of ours. Its scopes look at a word of that page
// where they would look whether anything records, so they cost no more.
#pragma once

#include <cstdint>
#include <string>

namespace scopeline::detail {

// A process among those that share a page.
struct PageMember {
    int page = -1;  // a System V segment, which needs no descriptor
    uint32_t number = 0;
    uint64_t key = 0;  // segments are reused
};

// These are for the holder of the lock of the open sessions.
// Makes the page if there is none.
PageMember own_membership();

void become_child_of(const PageMember& parent);
// Not 0 while some member invites its children. Null in a process that is nobody's child.
const uint64_t* invitations_word();

// Lasts until it is destroyed. Without a page, or past 64 at a time, it reaches nobody.
class Invitation {
  public:
    explicit Invitation(const std::string& ticket);
    ~Invitation();
    Invitation(const Invitation&) = delete;
    Invitation& operator=(const Invitation&) = delete;

  private:
    struct InvitationPage* page_ = nullptr;
    uint64_t bit_ = 0;
};

// Calls `join` with each ticket of this process's ancestors, if any was posted since the last call.
void accept_invitations(void (*join)(const std::string& ticket));

}  // namespace scopeline::detail
