#include "bindings/profile_state.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

namespace scopeline::detail {
namespace {

constexpr int state_version = 1;

// Lists a record's fields once, for both directions.
template <class Record, class Visit>
void visit_fields(Record& record, Visit visit) {
    using Type = std::remove_const_t<Record>;
    if constexpr (std::is_same_v<Type, Thread>) {
        visit(record.name, record.tracked, record.tracked_is_exact, record.has_tasks);
    } else if constexpr (std::is_same_v<Type, Entry>) {
        auto& measure = record.measure;
        visit(record.path, record.thread, measure.finished, measure.open, measure.total,
              measure.self, measure.first_end, measure.own_cost, measure.gpu.finished,
              measure.gpu.total, measure.gpu.self);
    } else if constexpr (std::is_same_v<Type, Distribution>) {
        visit(record.calls, record.sum, record.min, record.max, record.squared_deviations,
              record.histogram);
    } else if constexpr (std::is_same_v<Type, Stream>) {
        visit(record.device, record.name);
    } else {
        visit(record.guard, record.clock, record.wall, record.disabled, record.for_gpu,
              record.paths, record.threads, record.streams, record.entries, record.events,
              record.dropped, record.warnings);
    }
}

template <class T>
constexpr bool is_record =
    std::is_same_v<T, Thread> || std::is_same_v<T, Stream> || std::is_same_v<T, Distribution> ||
    std::is_same_v<T, Entry> || std::is_same_v<T, Profile>;

template <class T>
constexpr bool is_list =
    std::is_same_v<T, std::vector<Thread>> || std::is_same_v<T, std::vector<Stream>> ||
    std::is_same_v<T, std::vector<Entry>> || std::is_same_v<T, std::vector<std::string>>;

template <class T>
nb::object packed(const T& value) {
    nb::list items;
    if constexpr (std::is_same_v<T, std::string>) {
        return to_str(value);
    } else if constexpr (std::is_same_v<T, std::optional<std::string>>) {
        return value ? to_str(*value) : nb::none();
    } else if constexpr (std::is_same_v<T, std::vector<Event>>) {
        return nb::bytes(value.data(), value.size() * sizeof(Event));
    } else if constexpr (std::is_same_v<T, Paths>) {
        for (uint32_t path = 0; path < value.size(); ++path)
            items.append(nb::make_tuple(value.parent(path), to_str(value.name(path))));
    } else if constexpr (is_list<T>) {
        for (const auto& item : value) items.append(packed(item));
    } else if constexpr (is_record<T>) {
        visit_fields(value, [&](const auto&... fields) { (items.append(packed(fields)), ...); });
    } else {
        return nb::cast(value);
    }
    return std::move(items);
}

template <class T>
void unpack(nb::handle state, T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
        value = to_bytes(state);
    } else if constexpr (std::is_same_v<T, std::optional<std::string>>) {
        if (!state.is_none()) value = to_bytes(state);
    } else if constexpr (std::is_same_v<T, std::vector<Event>>) {
        const auto bytes = nb::cast<nb::bytes>(state);
        value.resize(bytes.size() / sizeof(Event));
        if (!value.empty()) std::memcpy(value.data(), bytes.data(), value.size() * sizeof(Event));
    } else if constexpr (std::is_same_v<T, Paths>) {
        for (nb::handle path : state)
            value.intern(nb::cast<uint32_t>(path[0]), to_bytes(nb::object(path[1])));
    } else if constexpr (is_list<T>) {
        for (nb::handle item : state) unpack(item, value.emplace_back());
    } else if constexpr (is_record<T>) {
        size_t at = 0;
        visit_fields(value,
                     [&](auto&... fields) { (unpack(nb::object(state[at++]), fields), ...); });
    } else {
        value = nb::cast<T>(state);
    }
}

}  // namespace

nb::tuple state_of(const Profile& profile) {
    return nb::make_tuple(state_version, packed(profile));
}

Profile profile_from(const nb::tuple& state) {
    if (nb::cast<int>(state[0]) > state_version)
        throw nb::value_error("this profile was pickled by a newer scopeline; upgrade to read it");
    Profile profile;
    unpack(state[1], profile);
    return profile;
}

}  // namespace scopeline::detail
