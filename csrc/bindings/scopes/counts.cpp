#include "bindings/scopes/counts.hpp"

#include "bindings/python/gil.hpp"
#include "bindings/python/hooks.hpp"
#include "bindings/scopes/python_thread.hpp"
#include "collectors/counts/count_collector.hpp"

namespace scopeline::detail {
namespace {

void count_checked(PyObject* name, std::string_view bytes, double amount) {
    if (!may_record()) return;
    PythonThread::current();  // which switches to the running task's scopes
    scopeline_detail_count(uint64_t(PyUnicode_Type.tp_hash(name)), bytes.data(), bytes.size(),
                           amount);
}

// Negative unless it is a float, or an int of a usual size.
double plain_amount(PyObject* given) {
    if (PyFloat_CheckExact(given)) return PyFloat_AS_DOUBLE(given);
    int overflow;
    return PyLong_CheckExact(given) ? double(PyLong_AsLongLongAndOverflow(given, &overflow)) : -1;
}

[[gnu::noinline]] PyObject* count_slowly(PyObject* const* values, Py_ssize_t given,
                                         PyObject* keywords) {
    return translating_errors([&]() -> nb::object {
        PyObject* arguments[2] = {given > 0 ? values[0] : nullptr, given > 1 ? values[1] : nullptr};
        if (given > 2) raise_error(PyExc_TypeError, "%s() takes a name and an amount", "count");
        for (Py_ssize_t at = 0; keywords && at < PyTuple_GET_SIZE(keywords); ++at) {
            PyObject* keyword = PyTuple_GET_ITEM(keywords, at);
            const bool is_name = PyUnicode_CompareWithASCIIString(keyword, "name") == 0;
            if (arguments[!is_name] ||
                (!is_name && PyUnicode_CompareWithASCIIString(keyword, "amount") != 0))
                raise_error(
                    PyExc_TypeError,
                    "count() got an unexpected argument %R; it takes name and amount, once each",
                    keyword);
            arguments[!is_name] = values[given + at];
        }
        const auto [name, amount] = arguments;
        const bool is_text = name && PyUnicode_Check(name);
        if (!is_text || PyUnicode_GET_LENGTH(name) == 0)
            raise_error(is_text ? PyExc_ValueError : PyExc_TypeError,
                        "%s() needs a name, which is a non-empty str", "count");
        double plain = amount ? plain_amount(amount) : 1;
        if (!is_countable(plain)) {
            const nb::object converted = checked(call_python(hooks.as_amount, amount));
            if (converted.is_none()) return nb::none();
            plain = plain_amount(converted.ptr());
        }
        count_checked(name, to_bytes(name), plain);
        return nb::none();
    });
}

PyObject* count_call(PyObject*, PyObject* const* values, Py_ssize_t given, PyObject* keywords) {
    if (keywords || given < 1 || given > 2 || !PyUnicode_CheckExact(values[0]) ||
        !PyUnicode_IS_COMPACT_ASCII(values[0]))
        return count_slowly(values, given, keywords);
    const std::string_view name(static_cast<const char*>(PyUnicode_DATA(values[0])),
                                size_t(PyUnicode_GET_LENGTH(values[0])));
    const double amount = given == 1 ? 1 : plain_amount(values[1]);
    if (name.empty() || !is_countable(amount)) return count_slowly(values, given, keywords);
    count_checked(values[0], name, amount);
    Py_RETURN_NONE;
}

constexpr const char* count_doc = R"(count(name, amount=1)
--

Add to a named quantity of the innermost open scope: tokens, bytes, FLOPs.

Reports show its total and its rate, and Row.counts has the total.)";

}  // namespace

void bind_count(nb::module_& module) {
    static PyMethodDef definition{"count", as_c_function(count_call), METH_FASTCALL | METH_KEYWORDS,
                                  count_doc};
    const nb::object function =
        checked(PyCFunction_NewEx(&definition, module.ptr(), nb::str("scopeline").ptr()));
    share_among_threads(function.ptr());
    module.attr("count") = function;
}

}  // namespace scopeline::detail
