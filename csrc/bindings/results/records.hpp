// The one form in which results cross to Python: immutable records with named fields, whose types
// _model/records.py declares. What was not measured is None.
#pragma once

#include <nanobind/stl/optional.h>

#include <atomic>

#include "bindings/python/objects.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

template <class Value>
nb::object to_python(const Value& value) {
    if constexpr (std::is_convertible_v<Value, std::string_view>)
        return to_str(value);
    else
        return nb::cast(value);
}

template <class Value>
nb::object only_if(bool known, const Value& value) {
    return known ? to_python(value) : nb::none();
}

inline nb::object unless_none(uint32_t number) { return only_if(number != none, number); }
inline nb::object unless_empty(std::string_view text) { return only_if(!text.empty(), text); }
inline nb::object whole_number(double value) { return checked(PyLong_FromDouble(value)); }

// Each is a group, a name and a value.
inline nb::list figure_tuples(const Figures& figures) {
    return list_of(figures, [](const Figure& one) {
        return nb::make_tuple(to_str(one.group), to_str(one.name), one.value);
    });
}

inline const char* device_name(bool on_gpu) { return on_gpu ? "gpu" : "cpu"; }

template <class Item>
nb::bytes array_of(const std::vector<Item>& items) {
    return nb::bytes(items.data(), items.size() * sizeof(Item));
}

// Written "calls"_f = 3.
struct RecordField {
    const char* name;
    nb::object value{};

    template <class Value>
    RecordField operator=(const Value& given) && {
        return {name, to_python(given)};
    }
};

inline RecordField operator""_f(const char* name, size_t) { return {name}; }

// Each part is a field, or more fields.
struct RecordFields : std::vector<RecordField> {
    template <class... Parts>
    static RecordFields of(Parts&&... parts) {
        RecordFields fields;
        fields.reserve(sizeof...(parts));
        (fields.add(std::forward<Parts>(parts)), ...);
        return fields;
    }

    void add(RecordField field) { push_back(std::move(field)); }
    void add(const RecordFields& more) {
        for (const RecordField& field : more) push_back(field);
    }
};

inline RecordFields statistics_of(const Distribution& times) {
    const bool any = times.calls > 0;
    return RecordFields::of(
        "min_ns"_f = only_if(any, times.min), "max_ns"_f = only_if(any, times.max),
        "mean_ns"_f = only_if(any, times.mean()), "std_ns"_f = only_if(any, times.deviation()),
        "p50_ns"_f = only_if(any, times.percentile(50)),
        "p90_ns"_f = only_if(any, times.percentile(90)),
        "p99_ns"_f = only_if(any, times.percentile(99)));
}

// A named tuple. Its type is made with the first record, so that importing pays for none.
class RecordType {
  public:
    constexpr explicit RecordType(const char* name) : name_(name) {}

    template <class... Parts>
    nb::object operator()(Parts&&... parts) {
        return make(RecordFields::of(std::forward<Parts>(parts)...));
    }

  private:
    nb::object make(RecordFields fields) {
        if (!type_) {  // threads that race make a type each, which harms nothing
            std::vector<PyStructSequence_Field> names(fields.size() + 1);
            for (size_t at = 0; at < fields.size(); ++at) names[at].name = fields[at].name;
            PyStructSequence_Desc layout{name_, nullptr, names.data(), int(fields.size())};
            type_ = PyStructSequence_NewType(&layout);
            if (!type_) throw nb::python_error();
        }
        nb::object record = checked(PyStructSequence_New(type_));
        for (size_t at = 0; at < fields.size(); ++at)
            PyStructSequence_SetItem(record.ptr(), Py_ssize_t(at),
                                     fields[at].value.release().ptr());
        return record;
    }

    const char* name_;
    std::atomic<PyTypeObject*> type_{};
};

}  // namespace scopeline::detail
