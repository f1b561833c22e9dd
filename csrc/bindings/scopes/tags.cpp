#include "bindings/scopes/tags.hpp"

#include <cmath>

#include "bindings/python/gil.hpp"
#include "bindings/python/hooks.hpp"
#include "bindings/scopes/python_thread.hpp"

namespace scopeline::detail {
namespace {

std::optional<Tag> plain_tag(std::string name, PyObject* value) {
    if (PyUnicode_CheckExact(value)) return Tag{std::move(name), to_bytes(value)};
    if (value == Py_None || PyBool_Check(value))
        return Tag{std::move(name),
                   value == Py_None   ? "null"
                   : value == Py_True ? "true"
                                      : "false",
                   true};
    int overflow = 1;
    const long long whole =
        PyLong_CheckExact(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : 0;
    if (!overflow) return Tag{std::move(name), std::to_string(whole), true};
    if (!PyFloat_CheckExact(value)) return std::nullopt;
    return Tag{std::move(name), to_bytes(checked(PyObject_Repr(value))),
               std::isfinite(PyFloat_AS_DOUBLE(value))};
}

PyObject* tag_call(PyObject*, PyObject* const* values, Py_ssize_t given, PyObject* keywords) {
    if (given > 0)
        return PyErr_Format(PyExc_TypeError, "tag() takes only keywords, as in tag(id=7)");
    if (!keywords || !may_record()) Py_RETURN_NONE;
    return translating_errors([&] {
        Tags tags;
        for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(keywords); ++at) {
            const std::string name = to_bytes(PyTuple_GET_ITEM(keywords, at));
            std::optional<Tag> tag = plain_tag(name, values[at]);
            if (!tag) tag = plain_tag(name, checked(call_python(hooks.as_label, values[at])).ptr());
            if (tag) tags.push_back(std::move(*tag));
        }
        PythonThread::current();  // which switches to the running task's scopes
        runtime->add_tags(std::move(tags));
        return nb::none();
    });
}

constexpr const char* tag_doc = R"(tag(**labels)
--

Label the outermost call that is open, such as a request with its id.

The labels are kept if the call turns out to be one of the slowest: see Profile.slowest().)";

}  // namespace

void bind_tag(nb::module_& module) {
    static PyMethodDef definition{"tag", as_c_function(tag_call), METH_FASTCALL | METH_KEYWORDS,
                                  tag_doc};
    const nb::object function =
        checked(PyCFunction_NewEx(&definition, module.ptr(), nb::str("scopeline").ptr()));
    share_among_threads(function.ptr());
    module.attr("tag") = function;
}

}  // namespace scopeline::detail
