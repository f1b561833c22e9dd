// What a session knows of its files and its child processes, which are csrc/checkpoint's job.
#pragma once

#include <memory>

#include "base/registration.hpp"
#include "profile/profile.hpp"
#include "session/options.hpp"

namespace scopeline::detail {

class Output {
  public:
    virtual ~Output() = default;

    virtual void describe(Profile& profile) const = 0;
    // In a forked child: the output of the session to start there, and its options. Null for none.
    virtual std::shared_ptr<Output> continue_after_fork(Options& options) const = 0;
};

// A child process has no thread of ours until it records, so its scopes call these.
struct OutputHooks {
    void (*before_new_path)();
    void (*before_refresh)();
    // For a collector with something to keep. It reads no environment, so any thread may call it.
    void (*begin_files)();
    // Has the checkpoints written now, and does not wait: the process may be about to be killed.
    void (*hurry)();
};
using RegisterOutputHooks = Registration<OutputHooks>;

}  // namespace scopeline::detail
