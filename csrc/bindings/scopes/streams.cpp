#include "bindings/scopes/streams.hpp"

#include "bindings/python/gil.hpp"
#include "bindings/python/hooks.hpp"
#include "bindings/python/runtime_link.hpp"

namespace scopeline::detail {
namespace {

struct Kept {
    PyObject* stream;
    Kept* next = nullptr;
};

std::atomic<Kept*> finished{nullptr};

// PyTorch's own C functions, once they are known to be safe to call.
std::atomic<PyObject*> torch_device{nullptr}, torch_stream{nullptr};
PyObject* cupy_name;

cuda::StreamChoice choice_of(nb::tuple parts) {
    void* handle = PyLong_AsVoidPtr(nb::object(parts[0]).ptr());
    if (!handle && PyErr_Occurred()) throw nb::python_error();
    return {handle, nb::cast<int>(parts[1])};
}

// Importing it changes the number of modules, which is quicker to ask for.
bool has_cupy() {
    static Relaxed<Py_ssize_t> modules_without_it;
    const Py_ssize_t modules = PyDict_GET_SIZE(loaded_modules);
    if (modules == modules_without_it) return false;
    if (PyDict_GetItem(loaded_modules, cupy_name)) return true;
    modules_without_it = modules;
    return false;
}

// PyTorch's getters are plain C functions, which need none of the interpreter's way in.
template <class... Argument>
nb::object call_getter(PyObject* getter, Argument*... argument) {
    constexpr int convention = sizeof...(argument) ? METH_O : METH_NOARGS;
    if (!PyCFunction_CheckExact(getter) ||
        (PyCFunction_GET_FLAGS(getter) & ~METH_COEXIST) != convention)
        return checked(call_python(getter, argument...));
    PyObject* const values[] = {argument..., nullptr};
    return checked(hanging_at_shutdown(
        [&] { return PyCFunction_GET_FUNCTION(getter)(PyCFunction_GET_SELF(getter), values[0]); }));
}

void look_up(Target& target) {
    const nb::handle get_stream = torch_stream.load();
    if (get_stream && !has_cupy()) {
        const nb::object device = call_getter(torch_device);
        const auto handle = nb::cast<uintptr_t>(call_getter(get_stream.ptr(), device.ptr()));
        target.stream.handle = reinterpret_cast<void*>(handle);
        target.stream.device = nb::cast<int>(device);
    } else {
        const nb::object found = checked(call_python(hooks.current_stream));
        if (found.is_none()) return;
        const auto parts = nb::borrow<nb::tuple>(found);
        target.stream = choice_of(parts);
        target.owner = keep_alive(nb::object(parts[2]).ptr());
    }
    target.source = Target::Source::current;
}

}  // namespace

cuda::StreamChoice given_stream(nb::handle stream) {
    return choice_of(nb::borrow<nb::tuple>(checked(call_python(hooks.given_stream, stream.ptr()))));
}

bool find_current_stream(Target& target) {
    try {
        look_up(target);
    } catch (nb::python_error& error) {
        if (error.matches(PyExc_Exception)) return true;  // counted as an unknown stream
        error.restore();
        return false;
    } catch (const std::exception&) {
        // Likewise.
    }
    return true;
}

std::shared_ptr<void> keep_alive(PyObject* stream) {
    if (stream == Py_None || PyLong_CheckExact(stream)) return nullptr;
    return {new Kept{Py_NewRef(stream)}, [](Kept* kept) {
                kept->next = finished;
                while (!finished.compare_exchange_weak(kept->next, kept)) continue;
            }};
}

void release_finished_streams() {
    if (!finished.load(std::memory_order_relaxed)) return;
    for (Kept* kept = finished.exchange(nullptr); kept;) {
        Py_DECREF(kept->stream);
        delete std::exchange(kept, kept->next);
    }
}

void bind_streams(nb::module_& module) {
    cupy_name = interned("cupy");
    module.def("use_torch_getters", [](nb::object device, nb::object stream) {
        if (torch_stream) return;
        torch_device = device.release().ptr();
        torch_stream = stream.release().ptr();
    });
    module.def("shut_down_gpu", [] {
        if (runtime) runtime->notify(ProcessEvent::unloading_gpu);
    });
}

}  // namespace scopeline::detail
