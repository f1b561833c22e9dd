// Memory that a recording shares with its child processes. Through it the parent has them pause,
// reset, write their files or end, and learns when they have. It needs no thread in the parent, no
// descriptor in a child, and no room on a disk. The children's backups follow it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "os/futex.hpp"
#include "os/shared_memory.hpp"
#include "profile/process.hpp"
#include "session/invitations.hpp"
#include "session/options.hpp"

namespace scopeline::detail {

// What the children inherit.
struct SharedSettings {
    char id[17];
    char folder[4096];
    bool is_temporary;  // the folder
    int64_t interval;   // in nanoseconds
    Options options;
    size_t place_hash;  // of the parent's Process::place() at the start
    PageMember parent;
    size_t variable_hash;  // of the SCOPELINE_OUTPUT that began it
};

inline size_t place_hash_of(const Process& process) {
    return std::hash<std::string>{}(process.place());
}

// What the parent has asked for so far.
struct Commands {
    uint32_t number = 0, resets = 0, flushes = 0;
    bool paused = false, ended = false;
    uint32_t collected = 0;  // the resets for which the parent waits no longer
};

// What a child last wrote, kept in memory, where it outlasts the child and its file.
struct Backup {
    std::string name;  // of the file
    uint32_t resets = 0;
    std::string profile;  // packed
};

struct ChildSlot {
    RobustMutex held;  // by the child's checkpoint thread
    std::atomic<uint32_t> acknowledged;
    std::atomic<int> pid;
    std::atomic<bool> is_silent;   // it has let the parent wait in vain
    std::atomic<bool> is_saved;    // its file is no older than its backup
    std::atomic<uint64_t> group;   // who may inherit its backup; 0 is nobody
    std::atomic<uint64_t> backup;  // a version above a size, which is 0 if there is none
};

class ControlBlock {
  public:
    // Throws std::system_error.
    static std::shared_ptr<ControlBlock> create(const SharedSettings& settings);
    // Null if that recording is over, or is not on this host.
    static std::shared_ptr<ControlBlock> join(const std::string& ticket);
    ~ControlBlock();

    const SharedSettings& settings() const { return shared_->settings; }
    std::string ticket() const;
    // Every checkpoint thread of the recording sleeps on it.
    Futex& changes() const { return shared_->changes; }
    bool has_had_children() const { return shared_->slots_used > 0; }
    Commands commands() const;

    // For the parent. Each returns once every living child has complied, or after a time limit.
    void set_paused(bool paused);
    void reset();
    void flush();
    void end();
    // For any member: has them look at their invitations.
    void wake_children();

    // Once there are a few files, a child `inherits` the backup of an ended one of its `group`.
    ChildSlot* take_slot(uint64_t group, bool& inherits);
    uint32_t next_file_number() { return shared_->files++; }
    // Of the children whose latest calls after so many resets have neither a file nor a backup.
    std::atomic<uint32_t>& unsaved_children(uint32_t resets) {
        return shared_->unsaved[resets % 2];
    }

    // If this fails, the slot has none.
    bool store_backup(ChildSlot& slot, const Backup& backup, uint64_t group);
    std::optional<Backup> backup_of(const ChildSlot& slot, bool with_profile = true) const;
    // Calls `visit(slot, has_ended)`. An ended child's slot stays free meanwhile.
    void for_each_slot(const std::function<void(ChildSlot&, bool)>& visit);
    // From then on there are no backups.
    void close_file();

  private:
    struct Shared {
        SharedSettings settings;
        MemoryFile file;
        Futex changes;
        std::atomic<uint32_t> command, resets, collected, flushes, slots_used, files, unsaved[2];
        std::atomic<bool> paused, ended;
        ChildSlot slots[1024];
    };

    void await_children(std::chrono::milliseconds limit);
    int64_t backup_place(const ChildSlot& slot, uint64_t version) const;

    Shared* shared_ = nullptr;
    std::atomic<bool> holds_file_{false};
};

}  // namespace scopeline::detail
