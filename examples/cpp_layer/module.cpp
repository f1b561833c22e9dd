// An ordinary pybind11 binding: it needs no word about scopeline.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>

#include "layer.hpp"

namespace py = pybind11;
using Array = py::array_t<float, py::array::c_style | py::array::forcecast>;

PYBIND11_MODULE(cpp_layer, module) {
    py::class_<Layer>(module, "Layer")
        .def(py::init<size_t, size_t>(), py::arg("width"), py::arg("heads"))
        .def("forward", [](const Layer& layer, const Array& input) {
            if (input.ndim() != 2) throw py::value_error("the input must be (tokens, width)");
            Matrix x{size_t(input.shape(0)), size_t(input.shape(1))};
            std::copy_n(input.data(), x.values.size(), x.values.begin());
            {
                const py::gil_scoped_release unlocked;
                x = layer.forward(std::move(x));
            }
            return Array({x.rows, x.columns}, x.values.data());
        });
}
