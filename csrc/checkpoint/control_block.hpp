// A page of memory that a recording shares with its child processes. Through it the parent has them
// pause, reset, write their files or end, and learns when they have. It needs no thread in the
// parent, no descriptor in a child, and no room on a disk. The children's backups follow it.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "session/invitations.hpp"

namespace scopeline::detail {

// What the children inherit.
struct FamilySettings {
    char id[17];
    char folder[4096];
    int64_t interval;  // in nanoseconds
    uint64_t events;
    uint32_t rank;
    bool gpu, nvtx, shapes, memory;
    bool background;
    bool is_temporary;  // the folder
    PageMember founder;
    size_t variable_hash;  // of the SCOPELINE_OUTPUT that began it
};

// What the parent has asked for so far.
struct Orders {
    uint32_t turn = 0, resets = 0, flushes = 0;
    bool paused = false, ended = false;
    uint32_t collected = 0;  // the resets for which the parent waits no longer
};

using Bell = std::atomic<uint32_t>;
using Deadline = std::chrono::steady_clock::time_point;

// Wakes the checkpoint threads that sleep on it. Safe in a signal handler.
void ring(Bell& bell);
// Returns at once if it has rung since it read `heard`.
void sleep_on(Bell& bell, uint32_t heard, Deadline deadline);

// What a child last wrote, kept in the family's memory, where it outlasts the child and its file.
struct Backup {
    std::string name;  // of the file
    uint32_t resets = 0;
    std::string profile;  // packed
};

class Family {
  public:
    struct Board;
    struct Seat;

    // Throws std::system_error.
    static std::shared_ptr<Family> found(const FamilySettings& settings);
    // Null if that recording is over, or is not on this host.
    static std::shared_ptr<Family> join(const std::string& ticket);
    ~Family();

    const FamilySettings& settings() const;
    std::string ticket() const;
    Bell& bell() const;

    // For the parent. Each returns once every living child has obeyed, or after a time limit.
    void set_paused(bool paused);
    void reset();
    void flush();
    void end();
    // For any member: has them look at their invitations.
    void rouse();
    bool has_had_children() const;

    Orders orders() const;
    // For a child's checkpoint thread, which holds its seat until it leaves or dies. Once there are
    // a few files, it `inherits` the backup of an ended child of the same `kin`, if there is one.
    Seat* take_seat(uint64_t kin, bool& inherits);
    static void answer(Seat* seat, const Orders& obeyed);
    static void leave(Seat* seat);
    uint32_t next_file_number();

    // With a `kin` of 0, nobody inherits it. If this fails, the seat has none.
    bool store_backup(Seat* seat, const Backup& backup, uint64_t kin);
    static void note_saved(Seat* seat);
    std::optional<Backup> backup_of(const Seat& seat, bool with_profile = true) const;
    // Calls `visit(seat, is_saved, has_ended)`. An ended child's seat stays free meanwhile.
    void for_each_seat(const std::function<void(Seat&, bool, bool)>& visit);
    // From then on there are no backups.
    void close_descriptor();

  private:
    void await_answers(std::chrono::milliseconds limit);
    int open_memory() const;

    Board* board_ = nullptr;
    std::atomic<int> descriptor_{-1};  // the founder's, by which children find the page
};

}  // namespace scopeline::detail
