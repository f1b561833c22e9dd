#include "trace/saved_header.hpp"

#include <algorithm>
#include <cmath>

#include "build_id.hpp"
#include "profile/buckets.hpp"
#include "profile/merge.hpp"
#include "profile/spans.hpp"
#include "trace/cursor.hpp"

namespace scopeline::detail {
namespace {

using Json = std::string_view;

void require(bool holds, const char* part) {
    if (!holds)
        throw Unreadable(std::string("its \"scopeline\" statistics are invalid, at \"") + part +
                         '"');
}

class HeaderReader {
  public:
    template <class Record>
    void fields(Json object, Record& record) {
        require(object.front() == '{', key_);
        for_each_member(object, [&](std::string_view key, Json json) {
            for_each_field<Record>([&](const char* known, auto member) {
                if (key != known || json == "null") return;
                key_ = known;
                read(json, record.*member);
            });
        });
    }

  private:
    void read(Json json, bool& flag) {
        require(json == "true" || json == "false", key_);
        flag = json == "true";
    }

    void read(Json json, std::string& text) {
        require(json.front() == '"' || json.front() == '[', key_);
        if (json.front() == '"') text = text_of(json);
        for_each_item(json, [&](Json piece) {
            if (piece.front() == '"') return void(text += text_of(piece));
            uint16_t surrogate = 0;
            read(piece, surrogate);
            append_utf8(text, surrogate);
        });
    }

    template <class T>
    void read(Json json, std::optional<T>& maybe) {
        read(json, maybe.emplace());
    }

    void read(Json json, Histogram::value_type& bucket) {
        size_t at = 0;
        for_each_item(json, [&](Json item) {
            at++ == 0 ? read(item, bucket.first) : read(item, bucket.second);
        });
        require(at == 2 && bucket.first < bucket_limit, key_);
    }

    template <class T>
    void read(Json json, std::vector<T>& items) {
        require(json.front() == '[', key_);
        for_each_item(json, [&](Json item) {
            if (items.size() >= 4 * trace_limits::labels)
                refuse_past(items.size(), "items in one list");
            read(item, items.emplace_back());
        });
    }

    void read(Json json, std::map<std::string, uint64_t>& counts) {
        for_each_member(json, [&](std::string_view key, Json item) {
            uint64_t count = 0;
            read(item, count);
            if (count > 0) counts[printable(key)] = count;
        });
    }

    void read(Json json, Paths& paths) {
        std::vector<PathLink> links;
        read(json, links);
        std::vector<size_t> depths;
        for (const PathLink& link : links) {
            require(link.parent == none || link.parent < depths.size(), "paths");
            require(paths.intern(link.parent, link.name) == depths.size(), "paths");
            depths.push_back(link.parent == none ? 1 : depths[link.parent] + 1);
            if (depths.back() > trace_limits::saved_depth)
                refuse_past(trace_limits::saved_depth, "names in one path");
        }
    }

    template <class T>
    void read(Json json, T& item) {
        if constexpr (std::is_arithmetic_v<T>) {
            const std::optional<T> number = number_of<T>(json);
            require(number && std::isfinite(double(*number)), key_);
            if constexpr (std::is_same_v<T, int64_t>)
                require(*number >= -longest_time && *number <= longest_time, key_);
            item = *number;
        } else {
            fields(json, item);
        }
    }

    const char* key_ = "scopeline";
};

bool is_span(int64_t start, int64_t length) {
    return start >= 0 && length >= 0 && start + length <= longest_time;
}

void check_references(const Profile& profile, const FileLayout& layout) {
    const std::vector<Run> runs = runs_of(profile);
    const auto is_stream = [&](uint32_t stream) {
        return stream == none || stream < profile.streams.size();
    };
    int64_t walls = 0;
    for (const Run& run : runs) {
        require(is_span(run.start, run.wall), "wall_ns");
        add_time(walls, run.wall);
    }
    require(walls == profile.wall, "wall_ns");
    for (const Thread& thread : profile.threads)
        require(thread.run < runs.size() && is_stream(thread.stream), "threads");
    for (const CounterSeries& counter : profile.counters)
        require(counter.run < runs.size(), "counters");
    for (const Step& step : profile.steps) require(is_span(step.start, step.duration), "steps");
    for (const Lane& lane : layout.lanes)
        require(lane.thread < profile.threads.size() && is_stream(lane.stream), "lanes");
    for (const Entry& entry : profile.entries) {
        require(entry.path < profile.paths.size() && entry.thread < profile.threads.size() &&
                    (entry.category == none || entry.category < profile.categories.size()),
                "entries");
        for (const Distribution* calls : {&entry.measure.finished, &entry.measure.gpu.finished})
            require(calls->min <= calls->max &&
                        std::is_sorted(calls->histogram.begin(), calls->histogram.end()),
                    "finished");
    }
    require(profile.details.is_valid(profile.paths.size(), profile.threads.size()), "details");
    check_sums(profile);
}

}  // namespace

void read_header(std::string_view header, Profile& profile, FileLayout& layout) {
    const std::optional<uint64_t> version = number_of<uint64_t>(member_of(header, "version"));
    require(version.value_or(0) > 0, "version");
    if (*version > file_version)
        throw Unreadable("it has format version " + std::to_string(*version) +
                         ", and scopeline " SCOPELINE_VERSION " reads up to version " +
                         std::to_string(file_version) + ". Upgrade scopeline to read it");
    HeaderReader reader;
    reader.fields(header, profile);
    reader.fields(header, layout);
    profile.clock = printable(profile.clock);
    check_references(profile, layout);
}

}  // namespace scopeline::detail
