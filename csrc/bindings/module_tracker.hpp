// What all observed modules share, from the first observe() to the last remove().
#pragma once

#include <atomic>
#include <optional>

#include "bindings/address_map.hpp"
#include "bindings/gil.hpp"
#include "bindings/module_trail.hpp"

namespace scopeline::detail {

class BackwardPass;
struct ModuleCall;

constexpr const char* stamp_key = "scopeline";

struct ModuleTracker {
    static constexpr size_t most_trails = 64;

    ModuleTracker(uintptr_t next_node_address, nb::object stamp_result)
        : next_node(reinterpret_cast<uint64_t (*)()>(next_node_address)),
          stamp(std::move(stamp_result)) {}

    const uint64_t serial = ++last_serial;
    uint64_t (*const next_node)();
    const nb::object stamp;  // puts a value under stamp_key in the metadata of a result's nodes
    nb::object adopt = nb::none();  // or else is told of each module that is called unobserved

    nb::ft_mutex mutex;
    std::deque<ModulePath> paths;
    AddressMap<nb::object> calls;               // by module
    std::deque<std::shared_ptr<Trail>> trails;  // of the latest threads to start one

    // Says that the calling thread's next nodes belong to `path`, and returns the next one's
    // number.
    uint64_t note(ModulePath* path);

    static inline std::atomic<uint64_t> last_serial{0};
};

// Where a thread is, among module calls and backward passes.
struct ModulePlace {
    ModuleCall* call = nullptr;
    ModulePath* path = nullptr;
    ModulePath* noted = nullptr;  // which new nodes belong to
    BackwardPass* pass = nullptr;
    uint64_t id = 0;

    // The pass, unless a module that runs again is above it.
    BackwardPass* interrupted() const { return call ? nullptr : pass; }
};

// Its pointers mean nothing to another tracker.
struct ModuleThread {
    uint64_t tracker = 0;
    uint64_t last_id = 0;
    std::vector<ModulePlace> places;
    std::shared_ptr<Trail> trail;

    ModulePlace place() const { return places.empty() ? ModulePlace{} : places.back(); }

    static ModuleThread& own() {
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
