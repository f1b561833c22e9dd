// One session's file, and the thread that keeps it up to date. Only that thread touches the disk,
// with every signal blocked, so a full or hung one never reaches the program.
#pragma once

#include <condition_variable>
#include <mutex>

#include "checkpoint/child_file.hpp"
#include "os/process.hpp"
#include "os/thread.hpp"
#include "session/lifecycle.hpp"

namespace scopeline::detail {

class CheckpointWriter final : public Output {
  public:
    enum class Role {
        parent,
        parent_without_file,  // its folder is for the children alone
        child,
    };

    const std::shared_ptr<ControlBlock> block;
    const Role role;
    std::atomic<bool> has_had_scope{false};

    CheckpointWriter(std::shared_ptr<ControlBlock> shared, Role own_role)
        : block(std::move(shared)), role(own_role) {}

    void describe(Profile& profile) const override;
    std::shared_ptr<Output> continue_after_fork(Options& options) const override;

    // Starts the thread, unless it has been started, and waits for the first checkpoint.
    void begin(const SessionRef& session);
    // Has the thread write now. It is `leaving` if the process is about to end with no notice.
    void flush(std::optional<bool> leaving = std::nullopt);
    void hurry();
    // Has the children, and then the thread, write their last. `result` may be null.
    void finish(ProfileRef result);

    // For a parent. The first reaches the workers that exist already.
    void invite();
    ChildFiles children(bool before_latest_reset);

  private:
    void run(Session& session);
    void keep_writing(Session& session);
    bool comply(Session& session, const Commands& commands, Commands& done);
    void checkpoint(Session& session, bool leaving);
    enum class Ending { stopped, killed, left };
    void write_last(Session& session, Ending ending);
    void write(const Profile& profile);
    void warn(int error);

    const int pid_ = own_pid();
    std::atomic<bool> begun_{false}, warned_{false};
    std::string name_, warning_;           // the thread's own, until `warned_`
    std::optional<ChildFile> child_file_;  // the same

    std::mutex mutex_;
    std::condition_variable progress_;
    BackgroundThread thread_;
    bool running_ = false, finished_ = false;
    std::atomic<bool> leaving_{false};
    uint64_t flushes_asked_ = 1, flushes_done_ = 0;
    std::optional<Invitation> invitation_;
    std::optional<ChildFiles> last_children_;
    ProfileRef result_;
};

// Null if it has none, or has it only through a fork.
inline CheckpointWriter* writer_of(const Session& session) {
    return session.inherited ? nullptr : static_cast<CheckpointWriter*>(session.output.get());
}

}  // namespace scopeline::detail
