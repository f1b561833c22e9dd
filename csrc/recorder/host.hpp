// An interpreter that runs tasks on a thread.
#pragma once

#include <cstdint>
#include <string>

namespace scopeline::detail {

class Host {
  public:
    const uint64_t* context_word = nullptr;
    std::string thread_name;

    // Called on that thread when the word has changed, to switch to the running task's stack.
    // A C++ scope may get here without the interpreter's lock.
    virtual void follow_context() = 0;

  protected:
    ~Host() = default;
};

}  // namespace scopeline::detail
