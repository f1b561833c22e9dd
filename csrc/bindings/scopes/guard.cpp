#include "bindings/scopes/guard.hpp"

#include "bindings/python/gil.hpp"
#include "bindings/python/hooks.hpp"

namespace scopeline::detail {
namespace {

PyTypeObject* guard_type;

#ifdef Py_GIL_DISABLED
constexpr unsigned collected = Py_TPFLAGS_HAVE_GC;  // as defer_counting() needs
#else
constexpr unsigned collected = 0;
#endif

template <bool is_exit>
PyObject* bind_method(PyObject* descriptor, PyObject* instance, PyObject*) {
    if (SCOPELINE_UNLIKELY(!instance || Py_TYPE(instance) != guard_type))
        return Py_NewRef(descriptor);
    const Guard& guard = *reinterpret_cast<Guard*>(instance);
    return Py_NewRef(is_exit ? guard.exit : &guard.site->base);
}

template <bool is_exit>
PyObject* call_unbound(PyObject*, PyObject* arguments, PyObject*) {
    PyObject* instance = PyTuple_GET_SIZE(arguments) ? PyTuple_GET_ITEM(arguments, 0) : Py_None;
    if (Py_TYPE(instance) != guard_type)
        return PyErr_Format(PyExc_TypeError, "expected a guard, not %s",
                            Py_TYPE(instance)->tp_name);
    Site& site = *reinterpret_cast<Guard*>(instance)->site;
    return is_exit ? exit_unbound(site) : enter_unbound(site);
}

// From Python 3.15 ExitStack binds the methods by calling __get__, which a `with` never does.
PyObject* bind_by_hand(PyObject* descriptor, PyObject* arguments) {
    PyObject *instance, *type;
    if (!PyArg_UnpackTuple(arguments, "__get__", 1, 2, &instance, &type)) return nullptr;
    return instance == Py_None ? Py_NewRef(descriptor) : PyMethod_New(descriptor, instance);
}

template <bool is_exit>
void add_method(const char* name) {
    static PyMethodDef methods[] = {{"__get__", bind_by_hand, METH_VARARGS | METH_COEXIST, nullptr},
                                    {}};
    PyTypeObject* type =
        make_type("scopeline._native.GuardMethod", sizeof(PyObject), Py_TPFLAGS_IMMUTABLETYPE,
                  {slot(Py_tp_descr_get, bind_method<is_exit>),
                   slot(Py_tp_call, call_unbound<is_exit>), slot(Py_tp_methods, methods)});
    const nb::object method = checked(PyType_GenericAlloc(type, 0));
    share_among_threads(method.ptr());
    nb::setattr(reinterpret_cast<PyObject*>(guard_type), name, method);
}

const char* factory_name(const Site& site) {
    return site.options.starts_recording ? "perf_guard" : "scope";
}

nb::object device_of(const Site& site) {
    if (site.options.device == Device::inherited) return nb::none();
    return nb::str(site.options.device == Device::cuda ? "cuda" : "cpu");
}

PyObject* decorate(PyObject* self, PyObject* arguments, PyObject* keywords) {
    if (PyTuple_GET_SIZE(arguments) != 1 || (keywords && PyDict_GET_SIZE(keywords) > 0))
        return PyErr_Format(PyExc_TypeError, "%R decorates exactly one function", self);
    return call_python(hooks.decorate, self, PyTuple_GET_ITEM(arguments, 0));
}

PyObject* represent(PyObject* self) {
    const Site& site = *reinterpret_cast<Guard*>(self)->site;
    return PyUnicode_FromFormat("%s(%R)", factory_name(site), site.text);
}

// Models that hold a guard get copied and pickled.
PyObject* reduce(PyObject* self, PyObject*) {
    return translating_errors([&] {
        const Site& site = *reinterpret_cast<Guard*>(self)->site;
        nb::object factory = nb::module_::import_("scopeline").attr(factory_name(site));
        nb::dict options;
        if (site.options.device != Device::inherited) options["device"] = device_of(site);
        if (site.options.stream) options["stream"] = nb::handle(site.options.stream);
        if (site.options.parent) options["parent"] = Parent(*site.options.parent);
        if (options.size() > 0)
            factory = nb::module_::import_("functools").attr("partial")(factory, **options);
        return nb::make_tuple(factory, nb::make_tuple(nb::handle(site.text)));
    });
}

int traverse(PyObject*, visitproc, void*) { return 0; }

void destroy(PyObject* self) {
    Guard& guard = *reinterpret_cast<Guard*>(self);
    if (collected) PyObject_GC_UnTrack(self);
    Py_XDECREF(guard.exit);
    Py_XDECREF(guard.site);
    free_instance(self);
}

}  // namespace

void bind_guard_type(nb::module_& module) {
    static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
    create_site_type();
    guard_type = make_type(
        "scopeline._native.Guard", sizeof(Guard), collected,
        {slot(Py_tp_dealloc, destroy), slot(Py_tp_call, decorate), slot(Py_tp_repr, represent),
         slot(Py_tp_traverse, traverse), slot(Py_tp_methods, methods)});
    add_method<false>("__enter__");
    add_method<true>("__exit__");
    guard_type->tp_flags |= Py_TPFLAGS_IMMUTABLETYPE;
    module.attr("Guard") = nb::handle(reinterpret_cast<PyObject*>(guard_type));
}

nb::object make_guard(PyObject* name, const SiteOptions& options) {
    nb::object object = checked(PyType_GenericAlloc(guard_type, 0));
    Guard& guard = as_guard(object);
    guard.site = make_site(name, options);
    guard.exit = make_exit(*guard.site);
    return object;
}

Guard& as_guard(nb::handle object) {
    if (Py_TYPE(object.ptr()) != guard_type) throw nb::type_error("expected a guard");
    return *reinterpret_cast<Guard*>(object.ptr());
}

}  // namespace scopeline::detail
