// One session's file, and the thread that keeps it up to date. Only that thread touches the disk,
// with every signal blocked, so a full or hung one never reaches the program.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <mutex>

#include "checkpoint/child_file.hpp"

namespace scopeline::detail {

class Session;

class Output {
  public:
    enum class Role {
        collector,  // follows children, but has no file of its own
        parent,
        child,
    };

    const std::shared_ptr<Family> family;
    const Role role;

    Output(std::shared_ptr<Family> shared, Role own_role);

    // Starts the thread, unless it has been started, and waits for the first checkpoint.
    void begin(const std::shared_ptr<Session>& session);
    bool has_begun() const { return begun_; }
    // Has the children, and then the thread, write their last. `result` may be null.
    void finish(std::shared_ptr<const Profile> result);

    // For a process that is about to end with no notice, or that has failed to after all.
    void set_leaving(bool leaving);

    // For a parent. The first reaches the workers that exist already.
    void invite();
    ChildFiles children(bool before_latest_reset);
    // Null while every write has succeeded.
    const char* warning() const { return warned_ ? warning_.c_str() : nullptr; }

  private:
    void run(Session& session);
    void keep_writing(Session& session);
    bool obey(Session& session, const Orders& orders, Orders& obeyed);
    void checkpoint(Session& session);
    enum class Ending { stopped, killed, left };
    void write_last(Session& session, Ending ending);
    void write(const Profile& profile);
    void warn(int error);

    const pid_t pid_;
    std::atomic<bool> begun_{false}, warned_{false};
    std::string name_, warning_;           // the thread's own, until `warned_`
    std::optional<ChildFile> child_file_;  // the same

    std::mutex mutex_;
    std::condition_variable progress_;
    std::optional<pthread_t> thread_;  // while somebody has to join it
    bool ready_ = false, running_ = false, finished_ = false;
    bool leaving_ = false, has_left_ = false;  // as asked for, and as written
    std::optional<Invitation> invitation_;
    std::optional<ChildFiles> last_children_;
    std::shared_ptr<const Profile> result_;
};

}  // namespace scopeline::detail
