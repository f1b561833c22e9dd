#include "bindings/scopes/operator_calls.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/scopes/timed_call.hpp"
#include "profile/analysis/operator_rows.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

using Arrays = std::vector<std::tuple<nb::str, nb::str, nb::str, std::vector<int64_t>>>;
using NamedTexts = std::vector<std::tuple<nb::str, nb::str>>;
// For each output, its name, and the used bytes, reserved bytes and samples of each of its buffers.
using Buffers = std::vector<
    std::tuple<nb::str, std::optional<std::vector<std::tuple<int64_t, int64_t, int64_t>>>>>;

struct SharedDescription {
    DescriptionRef value;
};

std::vector<ArrayInfo> arrays_from(const Arrays& arrays) {
    std::vector<ArrayInfo> converted;
    for (const auto& [name, dtype, device, dims] : arrays)
        converted.push_back({to_bytes(name), to_bytes(dtype), to_bytes(device), dims});
    return converted;
}

SharedDescription describe(const Arrays& inputs, const NamedTexts& arguments,
                           const Arrays& outputs) {
    Description description{arrays_from(inputs), {}, arrays_from(outputs)};
    for (const auto& [name, value] : arguments)
        description.arguments.push_back({to_bytes(name), to_bytes(value)});
    return {runtime->share_description(std::move(description))};
}

std::vector<OutputSizes> sizes_from(const Buffers& outputs) {
    std::vector<OutputSizes> all(outputs.size());
    for (size_t at = 0; at < outputs.size(); ++at) {
        const auto& [name, buffers] = outputs[at];
        for (size_t number = 0; buffers && number < buffers->size(); ++number) {
            const auto [real, reserved, samples] = (*buffers)[number];
            if (buffers->size() == 1)
                all[at] = OutputSizes::of_batch(std::min(real, longest_time),
                                                std::min(reserved, longest_time), samples);
            else
                all[at].add_sample(real, reserved);
        }
        all[at].name = to_bytes(name);
    }
    return all;
}

class DescribedScope {
  public:
    DescribedScope(nb::handle guard, const SharedDescription& inputs)
        : guard_(guard), inputs_key_(inputs.value->inputs_key) {}

    void enter() {
        checked(enter_as(guard_.site, owner_at(this)));
        call_ = runtime->begin_described(owner_at(this));
    }

    void exit(nb::args) {
        runtime->end_described(call_, inputs_key_);
        checked(exit_as(guard_.site, owner_at(this), call_.end));
    }

    bool wants_sizes() const { return call_.wants_sizes; }

    void note(const SharedDescription& description, const Buffers& outputs) {
        description_ = description.value;
        noted_ = runtime->note_described(call_, description_, sizes_from(outputs));
    }

    nb::object block(nb::str type) const {
        if (noted_.id.empty()) return nb::none();
        return to_str(caffe2_block(to_bytes(type), noted_.id, *description_, noted_.duration));
    }

  private:
    HeldGuard guard_;
    uint64_t inputs_key_;
    DescribedCall call_;
    DescriptionRef description_;
    NotedCall noted_;
};

// `pair` holds a guard and a function.
PyObject* call_timed(PyObject* pair, PyObject* arguments, PyObject* keywords) {
    PyObject* function = PyTuple_GET_ITEM(pair, 1);
    if (current_interest() == Interest::off) return call_python_with(function, arguments, keywords);
    return call_in_scope(HeldGuard(PyTuple_GET_ITEM(pair, 0)), function, arguments, keywords);
}

nb::object timed(nb::handle guard, nb::handle function) {
    static PyMethodDef definition{"timed", as_c_function(call_timed), METH_VARARGS | METH_KEYWORDS,
                                  nullptr};
    as_guard(guard);
    return checked(PyCFunction_New(&definition, nb::make_tuple(guard, function).ptr()));
}

PyObject* is_describing(PyObject*, PyObject*) {
    return PyBool_FromLong(current_interest() == Interest::described);
}

}  // namespace

void bind_operator_calls(nb::module_& module) {
    // A built-in function, for which torch.compile can be given a stand-in.
    static PyMethodDef definitions[] = {{"is_describing", is_describing, METH_NOARGS, nullptr}, {}};
    if (PyModule_AddFunctions(module.ptr(), definitions) != 0) throw nb::python_error();

    module.def(
        "categorised_scope",
        [](nb::str name, nb::str category, bool is_automatic, bool is_phase) {
            const std::string bytes = to_bytes(category);
            return make_guard(name.ptr(), {false,
                                           Device::inherited,
                                           nullptr,
                                           {},
                                           nb::bytes(bytes.c_str()).ptr(),
                                           is_automatic,
                                           is_phase});
        },
        nb::arg(), nb::arg(), nb::arg("is_automatic") = false, nb::arg("is_phase") = false);
    module.def("timed", timed);
    nb::class_<SharedDescription>(module, "Description").def(nb::new_(&describe));
    nb::class_<DescribedScope>(module, "DescribedScope")
        .def(nb::init<nb::handle, const SharedDescription&>())
        .def("__enter__", &DescribedScope::enter)
        .def("__exit__", &DescribedScope::exit)
        .def_prop_ro("wants_sizes", &DescribedScope::wants_sizes)
        .def("note", &DescribedScope::note)
        .def("block", &DescribedScope::block);
}

}  // namespace scopeline::detail
