// Goes on the nodes of a call's outputs, and so lives as long as their graph. It says which
// thread made the call's nodes, and keeps that thread's trail from forgetting them.
#pragma once

#include "bindings/torch/module_trail.hpp"

namespace scopeline::detail {

class Stamp {
  public:
    static nb::object make(std::shared_ptr<Trail> trail, NodeRange nodes);
    // Null if the node has none.
    static const Stamp* on(nb::handle node);

    Stamp(const Stamp&) = delete;
    ~Stamp() { trail->unpin(pin_); }

    const NodeRange& nodes() const { return *pin_; }

    const std::shared_ptr<Trail> trail;

  private:
    Stamp(std::shared_ptr<Trail> own, NodeRange nodes)
        : trail(std::move(own)), pin_(trail->pin(nodes)) {}

    const Trail::Pin pin_;
};

void bind_stamp(nb::module_& module);

}  // namespace scopeline::detail
