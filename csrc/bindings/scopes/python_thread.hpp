// A Python thread as the runtime's host: it keeps the active stack that of the running task.
#pragma once

#include "bindings/scopes/errand.hpp"
#include "bindings/scopes/task_parent.hpp"
#include "bindings/scopes/task_table.hpp"

namespace scopeline::detail {

class PythonThread final : public Host {
  public:
    // The calling thread's, attached and up to date. Null while its state is being torn down.
    [[gnu::always_inline]] static PythonThread* current() {
        const HotState& hot = *scopeline_private_thread;
        if (SCOPELINE_LIKELY(hot.gate != Gate::stale && hot.same_context())) {
            auto* thread = static_cast<PythonThread*>(static_cast<Host*>(hot.host));
            if (SCOPELINE_LIKELY(thread && thread->followed_)) return thread;
        }
        return catch_up();
    }

    PyThreadState* state() const { return state_; }

    // After each entry and exit, so that a task created next knows its parent.
    [[gnu::always_inline]] void note_place() {
        if (!in_loop_) return;
        const HotState& hot = *scopeline_private_thread;
        Node* top = hot.current;
        // Nothing would correct the note when a C++ scope ends.
        while (top != hot.floor && top->language == Language::native) top = top->parent;
        Place* place = note_.place_in(state_->context);
        if (!place) return;
        if (top == hot.floor) return void(*place = note_.inherited_place());
        place->serial = hot.serial;
        place->node = top;
        place->key = top->place_key();
        if (SCOPELINE_UNLIKELY(!top->trail)) return void(place->parent = runtime->parent_at(*top));
        place->parent = key_of(top->trail, hot.call_at(*top));
    }

    // The calling thread's, on which to end it. Null if that is on an errand already.
    static PythonThread* begin_errand(const Parent& parent);
    void end_errand();

    // Makes the recorder that measures our cost look like that of a thread outside any loop.
    void run_on_scratch_recorder(nb::handle run_scopes, int count);

    void follow_context() override;
    uintptr_t context() const override { return reinterpret_cast<uintptr_t>(state_->context); }

  private:
    explicit PythonThread(PyThreadState* state);
    static PythonThread* catch_up();
    static PythonThread* attach();
    static void detach(PythonThread* thread);

    PyThreadState* const state_;
    const uint64_t state_id_;
    std::shared_ptr<ThreadHome> home_;
    bool followed_ = false;  // with the interpreter's lock, since the context last changed
    bool in_loop_ = false;
    TaskParent note_;
    TaskTable tasks_;
    Errand errand_;
};

}  // namespace scopeline::detail
