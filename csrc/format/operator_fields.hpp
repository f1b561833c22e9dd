// The "details" key of a saved file. The rules of file_fields.hpp hold here too.
#pragma once

#include <type_traits>

#include "profile/operators.hpp"

namespace scopeline::detail {

template <class T, class... Kinds>
constexpr bool is_one_of = (std::is_same_v<T, Kinds> || ...);

template <class T>
constexpr bool is_operator_record =
    is_one_of<T, OperatorDetails, Operator, Description, ArrayInfo, Argument, ShapeEntry, CallTimes,
              OperatorCall, MemoryEntry, OutputSizes>;

template <class T, class Field>
void for_each_operator_field(Field field) {
    if constexpr (std::is_same_v<T, OperatorDetails>) {
        field("operators", &T::operators);
        field("descriptions", &T::descriptions);
        field("shapes", &T::shapes);
        field("calls", &T::calls);
        field("memory", &T::memory);
    } else if constexpr (std::is_same_v<T, Operator>) {
        field("path", &T::path);
        field("type", &T::type);
        field("id", &T::id);
    } else if constexpr (std::is_same_v<T, Description>) {
        field("inputs", &T::inputs);
        field("arguments", &T::arguments);
        field("outputs", &T::outputs);
    } else if constexpr (std::is_same_v<T, ArrayInfo>) {
        field("name", &T::name);
        field("dtype", &T::dtype);
        field("device", &T::device);
        field("dims", &T::dims);
    } else if constexpr (std::is_same_v<T, Argument>) {
        field("name", &T::name);
        field("value", &T::value);
    } else if constexpr (std::is_same_v<T, ShapeEntry>) {
        field("operator", &T::owner);
        field("description", &T::description);
        field("host", &T::host);
        field("gpu", &T::gpu);
    } else if constexpr (std::is_same_v<T, CallTimes>) {
        field("calls", &T::calls);
        field("total_ns", &T::total);
        field("min_ns", &T::min);
        field("max_ns", &T::max);
    } else if constexpr (std::is_same_v<T, OperatorCall>) {
        field("operator", &T::owner);
        field("description", &T::description);
        field("thread", &T::thread);
        field("start_ns", &T::start);
        field("duration_ns", &T::duration);
    } else if constexpr (std::is_same_v<T, MemoryEntry>) {
        field("operator", &T::owner);
        field("placement", &T::placement);
        field("calls", &T::calls);
        field("largest", &T::largest);
        field("latest", &T::latest);
    } else if constexpr (std::is_same_v<T, OutputSizes>) {
        field("real", &T::real);
        field("reserved", &T::reserved);
        field("max_real", &T::max_real);
        field("max_reserved", &T::max_reserved);
        field("name", &T::name);
    }
}

}  // namespace scopeline::detail
