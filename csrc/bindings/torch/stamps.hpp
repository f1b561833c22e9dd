// A stamp goes on the nodes of a call's outputs, and so lives as long as their graph. It says which
// thread made the call's nodes, and keeps that thread's trail from forgetting them.
#pragma once

#include "bindings/torch/module_trail.hpp"

namespace scopeline::detail {

class Stamp {
  public:
    // Null if the node has none.
    static const Stamp* on(nb::handle node);

    Stamp(std::shared_ptr<ModuleTrail> own, NodeRange nodes)
        : trail(std::move(own)), pin_(trail->pin(nodes)) {}
    Stamp(const Stamp&) = delete;
    ~Stamp() { trail->unpin(pin_); }

    const NodeRange& nodes() const { return *pin_; }

    const std::shared_ptr<ModuleTrail> trail;

  private:
    const ModuleTrail::Pin pin_;
};

struct Stamper {
    nb::object tensor_type;
    nb::object is_overridden;  // by a mode, which would see us look at a tensor
    nb::object stamp_any;      // for all but a plain tensor

    // Without one, nodes count as made by the thread that runs backward, while they are recent.
    void stamp(nb::handle result, std::shared_ptr<ModuleTrail> trail, NodeRange nodes) const;
};

void bind_stamps(nb::module_& module);

}  // namespace scopeline::detail
