// What all observed modules share, from the first observe() to the last remove().
#pragma once

#include <atomic>
#include <optional>

#include "bindings/python/gil.hpp"
#include "bindings/torch/address_map.hpp"
#include "bindings/torch/stamps.hpp"

namespace scopeline::detail {

class BackwardPass;
struct ModuleCall;
struct ModuleThread;

struct ModuleTracker {
    ModuleTracker(uintptr_t next_node_address, Stamper of_results, nb::object meet_module)
        : next_node(reinterpret_cast<uint64_t (*)()>(next_node_address)),
          stamper(std::move(of_results)),
          meet(std::move(meet_module)) {}

    const uint64_t serial = ++last_serial;
    uint64_t (*const next_node)();
    const Stamper stamper;
    const nb::object meet;  // is told of any module that has a new caller, before the call
    const std::shared_ptr<const void> token = std::make_shared<char>();  // each trail has a copy

    nb::ft_mutex mutex;
    // Is told of each outermost call. It returns what to call afterwards, with whether that call
    // returned. Null unless phases are being found.
    nb::object announce;
    std::deque<ModulePath> paths;
    AddressMap<nb::object> calls;  // by module

    size_t living_trails() const { return size_t(token.use_count()) - 1; }

    // Says that the calling thread's next nodes belong to `path`, and returns the next one's
    // number.
    uint64_t note(ModuleThread& thread, ModulePath* path);

    static inline std::atomic<uint64_t> last_serial{0};
};

// Where a thread is, among module calls and backward passes.
struct ModulePlace {
    // A call is stamped only as it ends, and one that holds a training loop never does. So only
    // this many of its nodes are remembered for its own sake, and later callees get stamps.
    static constexpr uint64_t nodes_of_long_call = 1 << 14;

    ModuleCall* call = nullptr;
    ModulePath* path = nullptr;
    ModulePath* noted = nullptr;  // which new nodes belong to
    BackwardPass* pass = nullptr;
    uint64_t first_node = 0;  // of the pass, or else of the call that is noted
    uint64_t id = 0;

    // Whether a call that ends here, with the nodes up to `end`, is covered by no other stamp.
    bool needs_stamp(uint64_t end) const {
        return !pass && (!noted || end - first_node > nodes_of_long_call);
    }

    // The pass, unless a module that runs again is above it.
    BackwardPass* interrupted() const { return call ? nullptr : pass; }
};

// Its pointers mean nothing to another tracker.
struct ModuleThread {
    uint64_t tracker = 0;
    uint64_t last_id = 0;
    std::vector<ModulePlace> places;
    std::shared_ptr<ModuleTrail> trail;

    ModulePlace place() const { return places.empty() ? ModulePlace{} : places.back(); }

    // Inlined, each use of the result would look the thread's storage up again.
    [[gnu::noinline, gnu::hot]] static ModuleThread& own() {
        thread_local ModuleThread thread;
        return thread;
    }
    static ModuleThread& of(const ModuleTracker& tracker) {
        ModuleThread& thread = own();
        if (thread.tracker != tracker.serial) thread = {tracker.serial, thread.last_id, {}, {}};
        return thread;
    }
};

// Greenlets share their thread's places, and leave them in any order.
class EnteredPlace {
  public:
    EnteredPlace(ModuleThread& thread, const ModulePlace& place)
        : places_(thread.places), id_(++thread.last_id) {
        places_.emplace_back(place).id = id_;
    }
    EnteredPlace(const EnteredPlace&) = delete;
    ~EnteredPlace() {
        const auto own = std::find_if(places_.rbegin(), places_.rend(),
                                      [&](const ModulePlace& place) { return place.id == id_; });
        if (own != places_.rend()) places_.erase(std::next(own).base());
    }

  private:
    std::vector<ModulePlace>& places_;
    const uint64_t id_;
};

}  // namespace scopeline::detail
