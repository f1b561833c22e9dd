// One call of the autograd engine's run_backward, with the pass that follows it, if any.
#pragma once

#include "bindings/torch/hooked_pass.hpp"

namespace scopeline::detail {

// Python functions, each.
struct Engine {
    nb::object run_backward, uses_threads, use_threads;
    nb::object on_failure;  // while the pass's scopes are still open
};

class EngineCall {
  public:
    // If the arguments are wrong it has no roots, and the engine says why.
    EngineCall(nb::handle engine, nb::tuple arguments, nb::dict keywords);

    nb::object run();

    nb::list roots;
    nb::tuple inputs;
    bool keeps_graph = true, creates_graph = false;
    std::unique_ptr<HookedPass> pass;

  private:
    void read_arguments();
    nb::handle argument(size_t position, const char* name) const;
    nb::object run_engine() const;
    nb::object run_pass();
    const Engine& engine() const { return *nb::inst_ptr<Engine>(engine_); }

    nb::object engine_;
    nb::tuple arguments_;
    nb::dict keywords_;
};

void bind_engine_call(nb::module_& module);

}  // namespace scopeline::detail
