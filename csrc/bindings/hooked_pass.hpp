// A context manager around the autograd engine: it begins a pass, or joins the one that is running.
#pragma once

#include <optional>

#include "bindings/backward_pass.hpp"

namespace scopeline::detail {

inline BackwardPass* own_pass(uint64_t tracker) {
    const ModuleThread& thread = ModuleThread::own();
    return thread.tracker == tracker ? thread.place().interrupted() : nullptr;
}

class HookedPass {
  public:
    HookedPass(nb::handle tracker, ModulePath& rest, bool creates_graph)
        : tracker_object_(nb::borrow(tracker)), tracker_(nb::cast<ModuleTracker&>(tracker)) {
        outer_ = own_pass(tracker_.serial);
        if (outer_ && !outer_->takes_inner_pass()) outer_ = nullptr;
        if (!outer_) pass_.emplace(tracker_, rest, creates_graph);
    }

    bool is_inner() const { return outer_; }

    nb::list handles;

    void enter() {
        if (outer_) return outer_->visit(outer_->open_path(), UINT32_MAX);
        pass_->begin();
        place_.emplace(ModuleThread::of(tracker_), ModulePlace{nullptr, nullptr, nullptr, &*pass_});
    }

    void exit(nb::args) {
        if (place_) {
            place_.reset();
            tracker_.note(ModuleThread::of(tracker_).place().noted);
            pass_->end();
        }
        for (nb::handle handle : handles) checked(call_python(nb::getattr(handle, "remove").ptr()));
    }

  private:
    nb::object tracker_object_;
    ModuleTracker& tracker_;
    BackwardPass* outer_;
    std::optional<BackwardPass> pass_;
    std::optional<EnteredPlace> place_;
};

}  // namespace scopeline::detail
