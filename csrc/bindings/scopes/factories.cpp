#include "bindings/scopes/factories.hpp"

#include <cstdlib>

#include "bindings/python/gil.hpp"
#include "bindings/python/hooks.hpp"
#include "bindings/scopes/guard.hpp"
#include "bindings/scopes/guard_cache.hpp"
#include "bindings/scopes/parents.hpp"
#include "bindings/scopes/streams.hpp"

namespace scopeline::detail {
namespace {

struct Caches {
    GuardCache by_kind[2][3];  // by whether the guard starts a recording, and by device
    LinkedGuardCache linked;
};

PyObject* parent_keyword;

#ifdef Py_GIL_DISABLED
// One for each thread: threads that shared a guard would fight over its reference count.
thread_local Caches* own_caches = nullptr;

void free_caches(Caches* caches) {
    if (caches == own_caches) own_caches = nullptr;
    for (auto& kind : caches->by_kind)
        for (GuardCache& cache : kind) cache.clear();
    caches->linked.clear();
    std::free(caches);
}

Caches* existing_caches() { return own_caches; }

Caches& caches() {
    if (own_caches) return *own_caches;
    auto* created = static_cast<Caches*>(std::calloc(1, sizeof(Caches)));
    if (created && at_thread_state_end<Caches, free_caches>("scopeline.guards", created))
        return *(own_caches = created);
    std::free(created);
    throw std::bad_alloc();
}
#else
Caches shared_caches;

Caches* existing_caches() { return &shared_caches; }
Caches& caches() { return shared_caches; }
#endif

struct Arguments {
    PyObject* name = nullptr;
    PyObject* device = Py_None;
    PyObject* stream = Py_None;
    PyObject* parent = Py_None;
};

bool equals(PyObject* text, const char* word) {
    return PyUnicode_Check(text) && PyUnicode_CompareWithASCIIString(text, word) == 0;
}

Arguments parse(const char* function, bool takes_parent, PyObject* const* values, Py_ssize_t count,
                PyObject* keywords) {
    if (count > 1)
        raise_error(PyExc_TypeError, "%s() takes one name; its options are keywords", function);
    Arguments arguments;
    if (count == 1) arguments.name = values[0];
    for (Py_ssize_t at = 0; keywords && at < PyTuple_GET_SIZE(keywords); ++at) {
        PyObject* keyword = PyTuple_GET_ITEM(keywords, at);
        if (equals(keyword, "device"))
            arguments.device = values[count + at];
        else if (equals(keyword, "stream"))
            arguments.stream = values[count + at];
        else if (equals(keyword, "parent") && takes_parent)
            arguments.parent = values[count + at];
        else if (equals(keyword, "name") && count == 0)
            arguments.name = values[at];
        else
            raise_error(PyExc_TypeError,
                        "%s() got an unexpected argument %R; it takes name, %sdevice "
                        "and stream, once each",
                        function, keyword, takes_parent ? "parent, " : "");
    }
    if (!arguments.name)
        raise_error(PyExc_TypeError, "%s() needs a name, as in %s(\"decode\")", function, function);
    return arguments;
}

Device parse_device(PyObject* device) {
    if (device == Py_None) return Device::inherited;
    if (equals(device, "cpu")) return Device::cpu;
    if (equals(device, "cuda")) return Device::cuda;
    raise_error(PyExc_ValueError, "unknown device %R; choose from 'cpu', 'cuda' or None", device);
}

nb::object cached_guard(PyObject* name, bool starts_recording, Device device) {
    GuardCache& cache = caches().by_kind[starts_recording][size_t(device)];
    if (PyObject* known = cache.find_equal(name)) return nb::borrow(known);
    nb::object guard = make_guard(name, {starts_recording, device});
    cache.add(name, guard.ptr());
    return guard;
}

nb::object guard_for(const char* function, bool starts_recording, const Arguments& arguments) {
    if (!PyUnicode_Check(arguments.name))
        raise_error(PyExc_TypeError, "%s() needs a name, which is a non-empty str, not %s",
                    function, Py_TYPE(arguments.name)->tp_name);
    if (PyUnicode_GetLength(arguments.name) == 0)
        raise_error(PyExc_ValueError, "%s() needs a name, which is a non-empty str", function);
    const Device device = parse_device(arguments.device);

    const nb::object name = checked(PyUnicode_FromObject(arguments.name));
    SiteOptions options{starts_recording, device};
    if (arguments.parent != Py_None) {
        const Parent* parent = as_parent(arguments.parent);
        if (!parent)
            raise_error(PyExc_TypeError, "a parent is ROOT, or what here() returned, not %s",
                        Py_TYPE(arguments.parent)->tp_name);
        options.parent = *parent;
    }
    if (arguments.stream != Py_None) {
        if (device == Device::cpu)
            raise_error(PyExc_ValueError, "a stream needs device='%s' or None", "cuda");
        options.device = Device::cuda;
        options.stream = arguments.stream;
        options.choice = given_stream(arguments.stream);
        return make_guard(name.ptr(), options);  // not cached: that would keep the stream alive
    }
    if (!options.parent) return cached_guard(name.ptr(), starts_recording, device);
    nb::object guard = make_guard(name.ptr(), options);
    if (device == Device::inherited) caches().linked.add(name.ptr(), *options.parent, guard.ptr());
    return guard;
}

bool is_decoratable(PyObject* object) {
    return !PyUnicode_Check(object) &&
           (PyCallable_Check(object) || Py_IS_TYPE(object, &PyClassMethod_Type));
}

[[gnu::noinline]] PyObject* call_slowly(bool starts_recording, PyObject* const* values,
                                        Py_ssize_t count, PyObject* keywords) {
    return translating_errors([&] {
        const char* function = starts_recording ? "perf_guard" : "scope";
        Arguments arguments = parse(function, !starts_recording, values, count, keywords);
        const nb::handle target = arguments.name;
        if (!is_decoratable(target.ptr())) return guard_for(function, starts_recording, arguments);
        const nb::object name = checked(call_python(hooks.name_of, target.ptr()));
        arguments.name = name.ptr();
        return guard_for(function, starts_recording, arguments)(target);
    });
}

[[gnu::noinline]] PyObject* call_with_options(PyObject* const* values, Py_ssize_t count,
                                              PyObject* keywords) {
    const Caches* known = existing_caches();
    if (count == 1 && keywords && known && PyTuple_GET_SIZE(keywords) == 1 &&
        PyTuple_GET_ITEM(keywords, 0) == parent_keyword)
        if (const Parent* parent = as_parent(values[1]))
            if (PyObject* guard = known->linked.find_same(values[0], *parent))
                return Py_NewRef(guard);
    return call_slowly(false, values, count, keywords);
}

template <bool starts_recording>
PyObject* call(PyObject*, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
    const Caches* known = existing_caches();
    if (SCOPELINE_LIKELY(count == 1 && !keywords && known)) {
        const GuardCache& cache = known->by_kind[starts_recording][size_t(Device::inherited)];
        if (PyObject* guard = cache.find_same(values[0])) return Py_NewRef(guard);
    }
    return starts_recording ? call_slowly(true, values, count, keywords)
                            : call_with_options(values, count, keywords);
}

// Hands a decorator its guard. Without the GIL, that is the thread's own twin of it.
PyObject* traceable(PyObject*, PyObject* guard) {
#ifdef Py_GIL_DISABLED
    const Site& site = *reinterpret_cast<Guard*>(guard)->site;
    if (!site.options.stream && !site.options.category && !site.options.parent) {
        PyObject* twin = translating_errors([&] {
            return cached_guard(site.text, site.options.starts_recording, site.options.device);
        });
        if (twin) return twin;
        PyErr_Clear();  // without memory, the shared one will do
    }
#endif
    return Py_NewRef(guard);
}

constexpr const char* scope_doc = R"(scope(name, *, parent=None, device=None, stream=None)
--

Mark a region, as a context manager or a decorator. A bare @scope takes the function's name.

It records only while a perf_guard or a Profiler is recording. With a `parent`, ROOT or what
here() returned, it is filed there and not under the scope around it.)";

constexpr const char* perf_guard_doc = R"(perf_guard(name, *, device=None, stream=None)
--

A scope that, if nothing is recording, starts a recording and prints its time line on exit.

`with perf_guard("info") as perf` gives a handle: perf.profile is a snapshot until the
recording ends, and then final.)";

}  // namespace

void bind_factories(nb::module_& module) {
    parent_keyword = interned("parent");
    constexpr int flags = METH_FASTCALL | METH_KEYWORDS;
    static PyMethodDef definitions[] = {
        {"scope", as_c_function(call<false>), flags, scope_doc},
        {"perf_guard", as_c_function(call<true>), flags, perf_guard_doc}};
    const nb::str package("scopeline");  // where pickle and help() should look
    for (PyMethodDef& definition : definitions) {
        const nb::object function =
            checked(PyCFunction_NewEx(&definition, module.ptr(), package.ptr()));
        share_among_threads(function.ptr());
        module.attr(definition.ml_name) = function;
    }
    static PyMethodDef handing_over{"traceable", traceable, METH_O, nullptr};
    module.attr("traceable") = checked(
        PyCFunction_NewEx(&handing_over, module.ptr(), nb::object(module.attr("__name__")).ptr()));
    module.def("defer_counting", [](nb::args objects) {
        for (nb::handle object : objects) defer_counting(object.ptr());
    });
}

}  // namespace scopeline::detail
