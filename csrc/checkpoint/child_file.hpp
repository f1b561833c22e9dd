// A child's slot and its file. It continues that of a child that has ended, so a job that starts
// new workers every epoch has no more files than it has workers at a time.
#pragma once

#include "checkpoint/files.hpp"

namespace scopeline::detail {

class ChildFile {
  public:
    ChildFile(ControlBlock& block, const Process& process);
    ~ChildFile() {
        if (slot_) slot_->held.unlock();
    }
    ChildFile(const ChildFile&) = delete;
    ChildFile& operator=(const ChildFile&) = delete;

    // Those that the file is of.
    uint32_t resets() const { return resets_; }
    void begin_anew(uint32_t resets);
    void acknowledge(const Commands& done) {
        if (slot_) slot_->acknowledged = done.number, slot_->is_silent = false;
    }
    // Returns 0 or an errno value.
    int write(const Profile& own);

  private:
    bool back_up(Profile whole);

    ControlBlock& block_;
    const uint64_t group_;
    bool inherits_ = false, is_unsaved_ = false;
    ChildSlot* const slot_;  // null if all are taken
    uint32_t resets_;
    std::string name_;
    std::optional<Profile> earlier_;
};

}  // namespace scopeline::detail
