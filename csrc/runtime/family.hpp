// A page of memory that a recording shares with its child processes. Through it the parent has them
// pause, reset, write their files or end, and learns when they have. It needs no thread in the
// parent, no descriptor in a child, and no room on a disk.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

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
    size_t variable_hash;  // of the SCOPELINE_OUTPUT that began it
};

// What the parent has asked for so far.
struct Orders {
    uint32_t turn = 0, resets = 0, flushes = 0;
    bool paused = false, ended = false;
};

using Bell = std::atomic<uint32_t>;
using Deadline = std::chrono::steady_clock::time_point;

// Wakes the checkpoint threads that sleep on it. Safe in a signal handler.
void ring(Bell& bell);
// Returns at once if it has rung since it read `heard`.
void sleep_on(Bell& bell, uint32_t heard, Deadline deadline);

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
    bool has_had_children() const;

    // For a child's checkpoint thread, which holds its seat until it leaves or dies.
    Orders orders() const;
    Seat* take_seat();
    static void answer(Seat* seat, const Orders& obeyed);
    static void leave(Seat* seat);

  private:
    void await_answers(std::chrono::milliseconds limit);
    void close_descriptor();

    Board* board_ = nullptr;
    std::atomic<int> descriptor_{-1};  // the founder's, by which children find the page
};

}  // namespace scopeline::detail
