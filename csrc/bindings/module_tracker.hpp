// What all observed modules share, from the first observe() to the last remove().
#pragma once

#include <atomic>
#include <unordered_map>

#include "bindings/gil.hpp"
#include "bindings/module_trail.hpp"

namespace scopeline::detail {

class BackwardPass;
struct ModuleCall;

struct ModuleTracker {
    static constexpr size_t most_trails = 64;

    explicit ModuleTracker(nb::object next_node_number) : next_node(std::move(next_node_number)) {}

    const uint64_t serial = ++last_serial;
    const nb::object next_node;
    nb::object adopt = nb::none();  // or else is told of each module that is called unobserved

    nb::ft_mutex mutex;
    std::deque<ModulePath> paths;
    std::unordered_map<PyObject*, nb::object> calls;  // by module
    std::deque<std::shared_ptr<Trail>> trails;        // of the latest threads to start one

    // Says that the calling thread's next nodes belong to `path`. It leaves no error.
    void note(ModulePath* path);

    static inline std::atomic<uint64_t> last_serial{0};
};

// Its pointers mean nothing to another tracker.
struct ModuleThread {
    uint64_t tracker = 0;
    ModuleCall* call = nullptr;
    ModulePath* path = nullptr;
    BackwardPass* pass = nullptr;
    std::shared_ptr<Trail> trail;

    static ModuleThread& own() {
        thread_local ModuleThread thread;
        return thread;
    }
    static ModuleThread& of(const ModuleTracker& tracker) {
        ModuleThread& thread = own();
        if (thread.tracker != tracker.serial)
            thread = {tracker.serial, nullptr, nullptr, nullptr, {}};
        return thread;
    }
};

// Restores the thread's place when a module call or a backward pass ends.
class KeptPlace {
  public:
    explicit KeptPlace(ModuleThread& thread)
        : call(thread.call),
          path(thread.path),
          pass(thread.pass),
          thread_(thread),
          tracker_(thread.tracker) {}
    KeptPlace(const KeptPlace&) = delete;
    ~KeptPlace() {
        if (thread_.tracker != tracker_) return;
        thread_.call = call;
        thread_.path = path;
        thread_.pass = pass;
    }

    ModuleCall* const call;
    ModulePath* const path;
    BackwardPass* const pass;

  private:
    ModuleThread& thread_;
    const uint64_t tracker_;
};

}  // namespace scopeline::detail
