// A profile's slowest calls, and the spread of all.
#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"
#include "profile/analysis/slow_calls.hpp"

namespace scopeline::detail {
namespace {

nb::tuple as_parts(const std::vector<std::string>& names) {
    return nb::tuple(list_of(names, to_str));
}

// None if they are not known.
nb::object slowest(const ProfileData& data, nb::tuple parts) {
    static RecordType record("scopeline.SlowCall");
    const Profile& profile = *data.profile;
    std::vector<std::string> names;
    for (nb::handle part : parts) names.push_back(to_bytes(part));
    const uint32_t path = find_path(profile.paths, names);
    const auto calls = path == none ? std::nullopt : slowest_calls(profile, path);
    if (!calls) return nb::none();
    return list_of(*calls, [&](const SlowCall& call) {
        auto own = std::make_shared<Profile>(profile_of(call));
        own->clock = profile.clock;
        return record("start_ns"_f = only_if(call.start != unknown_start, call.start),
                      "duration_ns"_f = call.duration, "rank"_f = unless_none(call.rank),
                      "is_partial"_f = call.is_partial, "data"_f = ProfileData{std::move(own)},
                      "tags"_f = list_of(call.tags, [](const Tag& tag) {
                          return nb::make_tuple(to_str(tag.name), to_str(tag.value),
                                                tag.is_literal);
                      }));
    });
}

std::vector<uint64_t> flattened(const Distribution& calls) {
    std::vector<uint64_t> numbers;
    for (const auto& [bucket, count] : calls.histogram.unpacked())
        numbers.insert(numbers.end(), {bucket, count});
    return numbers;
}

// By joined path: its calls, their time, and its histogram as pairs of a bucket and its calls.
nb::dict spreads(const ProfileData& data) {
    const Profile& profile = *data.profile;
    std::map<uint32_t, Distribution> by_path;
    for (const Entry& entry : profile.entries) by_path[entry.path].merge(entry.measure.finished);
    std::map<std::string, Distribution> joined;
    for (const auto& [path, calls] : by_path) joined[profile.paths.joined(path)].merge(calls);
    nb::dict all;
    for (const auto& [path, calls] : joined)
        all[to_str(path)] = nb::make_tuple(calls.calls, calls.sum, array_of(flattened(calls)));
    return all;
}

}  // namespace

void bind_call_data(nb::class_<ProfileData>& type) {
    type.def("slowest", slowest)
        .def("spreads", spreads)
        .def("kept_calls", [](const ProfileData& data) {
            return list_of(data.profile->slow_calls,
                           [](auto& call) { return as_parts(call.names); });
        });
}

}  // namespace scopeline::detail
