#include "session/invitations.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/relaxed.hpp"
#include "os/fork.hpp"
#include "os/process.hpp"
#include "os/shared_memory.hpp"

namespace scopeline::detail {

struct InvitationPage {
    struct Slot {
        std::atomic<int> pid;  // 0 while it is free
        std::atomic<uint32_t> member;
        char ticket[56];  // one that is read torn leads nowhere
    };

    uint64_t key;
    uint64_t posted;  // a bit for each slot
    std::atomic<uint32_t> version, members;
    Slot slots[64];
};

namespace {

struct Membership {
    std::atomic<InvitationPage*> page{nullptr};  // never detached: scopes read it without a lock
    PageMember self;
    std::array<Relaxed<uint32_t>, 32> ancestors{};  // the nearest, in a ring; 0 is nobody
    size_t ancestor_count = 0;
    std::atomic<int> own_invitations{0};
    std::atomic<uint32_t> accepted_version{0};
    std::mutex accepting;

    bool descends_from(uint32_t member) const {
        return std::find(ancestors.begin(), ancestors.end(), member) != ancestors.end();
    }

    void add_ancestor(uint32_t member) {
        if (member != self.number && !descends_from(member))
            ancestors[ancestor_count++ % ancestors.size()] = member;
    }

    void enter(InvitationPage& shared, int segment) {
        self = {segment, ++shared.members, shared.key};
        for (auto& ancestor : ancestors) ancestor = 0;
        ancestor_count = 0;
        accepted_version = 0;
        page = &shared;
    }
} membership;

SCOPELINE_AT_LOAD ResetAfterFork become_child({[] {
    new (&membership.accepting) std::mutex();
    membership.own_invitations = 0;
    if (InvitationPage* page = membership.page)
        membership.add_ancestor(std::exchange(membership.self.number, ++page->members));
}});

// A process that was killed leaves its slots taken.
void free_slots_of_the_dead(InvitationPage& page) {
    for (InvitationPage::Slot& slot : page.slots) {
        int pid = slot.pid;
        if (pid <= 0 || !has_ended(pid) || !slot.pid.compare_exchange_strong(pid, -1)) continue;
        __atomic_fetch_and(&page.posted, ~(uint64_t{1} << (&slot - page.slots)), __ATOMIC_SEQ_CST);
        slot.pid = 0;
    }
}

}  // namespace

PageMember own_membership() {
    if (membership.page) return membership.self;
    const Segment segment = Segment::create(sizeof(InvitationPage));
    auto* page = static_cast<InvitationPage*>(segment.memory);
    if (!page) return {};
    page->key = random_id();
    membership.enter(*page, segment.id);
    return membership.self;
}

void become_child_of(const PageMember& parent) {
    if (parent.page < 0) return;
    if (parent.key != membership.self.key) {
        if (membership.own_invitations > 0) return;
        const Segment segment = Segment::attach(parent.page);
        auto* page = static_cast<InvitationPage*>(segment.memory);
        if (!page) return;
        if (page->key != parent.key) return segment.detach();
        membership.enter(*page, parent.page);
    }
    membership.add_ancestor(parent.number);
}

const uint64_t* invitations_word() {
    return membership.ancestor_count > 0 ? &membership.page.load()->posted : nullptr;
}

Invitation::Invitation(const std::string& ticket) {
    InvitationPage* page = membership.page;
    if (!page) return;
    free_slots_of_the_dead(*page);
    for (InvitationPage::Slot& slot : page->slots) {
        if (int vacant = 0; !slot.pid.compare_exchange_strong(vacant, own_pid())) continue;
        slot.member = membership.self.number;
        slot.ticket[ticket.copy(slot.ticket, sizeof slot.ticket - 1)] = '\0';
        page_ = page;
        bit_ = uint64_t{1} << (&slot - page->slots);
        ++membership.own_invitations;
        __atomic_fetch_or(&page->posted, bit_, __ATOMIC_SEQ_CST);
        ++page->version;
        return;
    }
}

Invitation::~Invitation() {
    InvitationPage::Slot* slot = page_ ? &page_->slots[__builtin_ctzll(bit_)] : nullptr;
    if (!slot || slot->pid != own_pid()) return;  // a fork's copy
    __atomic_fetch_and(&page_->posted, ~bit_, __ATOMIC_SEQ_CST);
    slot->pid = 0;
    --membership.own_invitations;
}

void accept_invitations(void (*join)(const std::string& ticket)) {
    const InvitationPage* page = membership.page;
    if (!page || page->version == membership.accepted_version) return;
    // Other threads wait here, or they would miss their first calls.
    const std::lock_guard lock(membership.accepting);
    const uint32_t version = page->version;
    const uint64_t posted = __atomic_load_n(&page->posted, __ATOMIC_SEQ_CST);
    for (const InvitationPage::Slot& slot : page->slots)
        if (posted >> (&slot - page->slots) & 1 && membership.descends_from(slot.member))
            join({slot.ticket, strnlen(slot.ticket, sizeof slot.ticket)});
    membership.accepted_version = version;
}

}  // namespace scopeline::detail
