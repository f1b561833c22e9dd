#include "bindings/scopes/errand.hpp"

#include "bindings/scopes/task_parent.hpp"

namespace scopeline::detail {

void Errand::end() {
    parent_.reset();
    context_.reset();
    if (std::exchange(is_told_, false)) runtime->end_errand();
}

void Errand::end_if_context_was_left() {
    if (!context_.is_valid()) return;
    const nb::object context = context_();
    if (context.is_none() || !fields_of_context(context.ptr())->entered) end();
}

void Errand::look_in(PyObject* context) {
    if (parent_ || !context || !fields_of_context(context)->entered ||
        refers_to(thread_context_.ptr(), context))
        return;
    const Parent parent = TaskParent::inherited(context).parent;
    if (!parent.path) return;
    context_ = checked(PyWeakref_NewRef(context, nullptr));
    parent_ = parent;
}

bool Errand::tell_runtime() {
    return parent_ && (is_told_ = true, runtime->begin_errand(*parent_));
}

void Errand::resume_generators() {
    std::vector<Owner> generators;
    nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    while (frame.is_valid()) {
        auto* running = reinterpret_cast<PyFrameObject*>(frame.ptr());
        if (nb::steal(PyFrame_GetGenerator(running)).is_valid())
            generators.push_back(interpreter_frame_of(running));
        frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(running)));
    }
    for (auto outer = generators.rbegin(); outer != generators.rend(); ++outer)
        runtime->resume_stranded(*outer);
}

}  // namespace scopeline::detail
