// What every entry point goes through: counting, hooks, the driver's phase and handle checks.
#pragma once

#include "world.hpp"

namespace stand_in {

// Ends a call early; it never crosses the library's boundary.
struct Refusal {
    Result result;
};

inline void require(bool condition, Result otherwise) {
    if (!condition) throw Refusal{otherwise};
}

enum class Needs { kNothing, kInitialization };

class Call {
  public:
    explicit Call(const char* name) : name_(name), lock_(world().mutex) {}

    void admit(Needs needs);

    bool by_profiler() const { return !thread.is_application; }
    // Logs a violation, unless the caller is the application.
    void blame(const char* kind) const;
    [[noreturn]] void reject(const char* kind, Result result) const;
    // Lets other threads and the clock move on for a moment.
    void yield();

    Context& known_context(Context* handle) const;
    Context& current_context() const;
    Device& device(int ordinal) const;
    Stream& stream(Stream* handle) const;
    Event& event(Event* handle) const;

    Thread& thread = this_thread();

  private:
    void wait_if_paused(Pause& pause);
    void check_phase(Needs needs);

    const char* name_;
    std::unique_lock<std::mutex> lock_;
};

inline void require_healthy(const Context& context) { require(!context.fault, context.fault); }

template <class Body>
Result serve(const char* name, Body body, Needs needs = Needs::kInitialization) {
    Call call(name);
    try {
        call.admit(needs);
        body(call);
        return kSuccess;
    } catch (const Refusal& refusal) {
        if (refusal.result == kDeinitialized) call.thread.told_of_shutdown = true;
        return refusal.result;
    }
}

}  // namespace stand_in
