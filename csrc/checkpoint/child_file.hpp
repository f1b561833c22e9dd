// A child's seat and its file. It continues that of a child that has ended, so a job that starts
// new workers every epoch has no more files than it has workers at a time.
#pragma once

#include "checkpoint/files.hpp"

namespace scopeline::detail {

class ChildFile {
  public:
    ChildFile(Family& family, const Process& process);
    ~ChildFile() { Family::leave(seat_); }
    ChildFile(const ChildFile&) = delete;
    ChildFile& operator=(const ChildFile&) = delete;

    // Those that the file is of.
    uint32_t resets() const { return resets_; }
    void begin_anew(uint32_t resets);
    void answer(const Orders& obeyed) { Family::answer(seat_, obeyed); }
    // Returns 0 or an errno value.
    int write(const Profile& own);

  private:
    bool back_up(Profile whole);

    Family& family_;
    const uint64_t kin_;
    bool inherits_ = false;
    Family::Seat* const seat_;
    uint32_t resets_;
    std::string name_;
    std::optional<Profile> earlier_;
};

}  // namespace scopeline::detail
