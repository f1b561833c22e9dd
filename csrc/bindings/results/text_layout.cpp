#include "bindings/results/text_layout.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/text.hpp"
#include "profile/text/table.hpp"

namespace scopeline::detail {
namespace {

using Texts = std::vector<std::string>;
using Rows = std::vector<std::tuple<std::string, Texts, double>>;  // label, cells, share of the bar

std::string table_of(const Texts& heading, const Rows& rows, const Style& style) {
    std::vector<Line> lines{
        {Line::Kind::heading, heading.at(0), {heading.begin() + 1, heading.end()}}};
    for (const auto& [label, cells, share] : rows)
        lines.push_back({Line::Kind::row, label, cells, share});
    return lay_out(lines, style);
}

}  // namespace

void bind_text_layout(nanobind::module_& module) {
    module.def("lay_out", table_of);
    module.def("paragraph", paragraph);
    module.def("format_duration", format_duration);
}

}  // namespace scopeline::detail
