#include "format/writer/writer.hpp"

#include <cmath>
#include "base/text.hpp"
#include "build_id.hpp"
#include "format/saved_calls.hpp"
#include "format/writer/json_text.hpp"
#include "os/atomic_file.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t chunk_bytes = 1 << 20;

class HeaderWriter {
  public:
    HeaderWriter(std::string& out, const Paths& paths) : out_(out), paths_(paths) {}

    // Leaves out each field that has its default.
    template <class Record>
    void fields(const Record& record) {
        const Record blank{};  // not static: a fork could find its guard taken
        for_each_field<Record>([&](const char* key, auto member) {
            using Value = std::decay_t<decltype(record.*member)>;
            if constexpr (std::is_arithmetic_v<Value>)
                if (record.*member == blank.*member) return;
            if constexpr (std::is_same_v<Record, Process> && std::is_same_v<Value, std::string>)
                if ((record.*member).empty()) return;
            const size_t before = out_.size();
            separate();
            out_.append("\"").append(key).append("\":");
            const size_t value_at = out_.size();
            value(record.*member);
            const std::string_view text = std::string_view(out_).substr(value_at);
            const bool is_list = text == "[]" || text == "{}";
            if (is_list || text.empty()) out_.resize(before);
        });
    }

  private:
    void separate() {
        if (out_.back() != '{' && out_.back() != '[') out_ += ',';
    }

    void value(bool flag) { out_ += flag ? "true" : "false"; }
    void value(double number) { append_number(out_, std::isfinite(number) ? number : 0.0); }
    void value(const std::string& text) { append_exact_text(out_, text); }

    template <class T>
    void value(const std::optional<T>& maybe) {
        if (maybe) value(*maybe);
    }

    void value(const PackedHistogram& histogram) { value(histogram.unpacked()); }

    void value(const Histogram::value_type& bucket) {
        out_ += '[';
        value(bucket.first);
        out_ += ',';
        value(bucket.second);
        out_ += ']';
    }

    template <class T>
    void value(const std::vector<T>& items) {
        out_ += '[';
        for (const T& item : items) {
            separate();
            if (!std::is_same_v<T, Histogram::value_type> && !std::is_same_v<T, int64_t>)
                out_ += '\n';
            value(item);
        }
        out_ += ']';
    }

    void value(const std::map<std::string, uint64_t>& counts) {
        out_ += '{';
        for (const auto& [key, count] : counts) {
            separate();
            append_string(out_, key);
            out_ += ':';
            value(count);
        }
        out_ += '}';
    }

    void value(const SlowCall& call) {
        out_ += '{';
        fields(as_saved(call, paths_));
        out_ += '}';
    }

    void value(const Paths& paths) {
        std::vector<PathLink> links;
        for (uint32_t path = 0; path < paths.size(); ++path)
            links.push_back({paths.parent(path), paths.name(path)});
        value(links);
    }

    template <class T>
    void value(const T& item) {
        if constexpr (std::is_integral_v<T>) {
            append_number(out_, item);
        } else {
            out_ += '{';
            fields(item);
            out_ += '}';
        }
    }

    std::string& out_;
    const Paths& paths_;
};

// The value of the "scopeline" key.
void append_header(std::string& out, const Profile& profile, const FileLayout& layout) {
    out += "{\"version\":" + std::to_string(file_version) +
           ",\"written_by\":\"scopeline " SCOPELINE_VERSION "\"";
    HeaderWriter writer(out, profile.paths);
    writer.fields(profile);
    writer.fields(layout);
    out += '}';
}

}  // namespace

std::string_view ProfileWriter::next() {
    out_.clear();
    if (!categories_) begin();
    while (!ended_ && out_.size() < chunk_bytes) {
        if (next_event_ < events_.size()) {
            append_slice(events_[next_event_], plan_.lane_of[next_event_]);
            ++next_event_;
        } else if (next_counter_ < profile_.counters.size()) {
            append_sample();
        } else {
            out_ += "\n]}\n";
            ended_ = true;
        }
    }
    return out_;
}

// The statistics come first, so that a file that is cut short keeps them.
void ProfileWriter::begin() {
    categories_.emplace(profile_);
    details_.emplace(profile_);
    events_ = profile_.events;
    sort_by_stack(events_);
    plan_ = plan_lanes(events_);
    for (const Event& event : events_) shift_ = std::max(shift_, -event.start);
    for (const CounterSeries& counter : profile_.counters)
        if (!counter.samples.empty()) shift_ = std::max(shift_, -counter.samples.front().first);

    out_ += "{\"scopeline\":";
    append_header(out_, profile_, {shift_, plan_.lanes});
    out_ += ",\n\"displayTimeUnit\":\"ns\",\n\"traceEvents\":[";
    for (uint32_t lane = 0; lane < plan_.lanes.size(); ++lane) name_lane(lane);
    mark_slow_steps();
}

// For viewers alone, where they make a stall easy to find.
void ProfileWriter::mark_slow_steps() {
    for (const StepSeries& series : profile_.step_series) {
        const std::string rank = series.rank == none ? "" : ", rank " + std::to_string(series.rank);
        for (const SlowStep& step : series.slowest) {
            begin_event();
            out_ += R"({"ph":"i","s":"g","pid":0,"tid":0,"name":"slow step )" +
                    std::to_string(step.number) + rank + ": " +
                    format_duration(double(step.duration)) + R"(","ts":)";
            append_microseconds(out_, step.start + shift_);
            out_ += '}';
        }
    }
}

void ProfileWriter::begin_event() {
    if (std::exchange(any_event_, true)) out_ += ',';
    out_ += '\n';
}

// Process ids follow the lanes' ids: a viewer takes a thread with a process's id for its main one.
uint32_t ProfileWriter::process_id(uint32_t run, uint32_t rank, const std::string& name) {
    const auto [known, added] = process_ids_.try_emplace(
        {run, rank, name}, uint32_t(plan_.lanes.size() + process_ids_.size() + 1));
    if (!added) return known->second;
    const std::string prefix = rank == none ? "" : "rank " + std::to_string(rank) + ", ";
    begin_event();
    out_ += R"({"ph":"M","name":"process_name","pid":)" + std::to_string(known->second) +
            R"(,"args":{"name":)";
    append_string(out_, prefix + (name.empty() ? profile_.guard.value_or("profile") : name));
    out_ += "}}";
    return known->second;
}

void ProfileWriter::name_lane(uint32_t lane) {
    const Thread& thread = profile_.threads[plan_.lanes[lane].thread];
    const uint32_t stream = plan_.lanes[lane].stream;
    std::string name = thread.name;
    if (stream != thread.stream && stream != none) name += ", " + profile_.streams[stream].name;
    if (plan_.is_extra[lane]) name += " (concurrent)";
    lane_processes_.push_back(process_id(thread.run, thread.rank, thread.process));
    begin_event();
    out_ += R"({"ph":"M","name":"thread_name","pid":)" + std::to_string(lane_processes_.back()) +
            R"(,"tid":)" + std::to_string(lane + 1) + R"(,"args":{"name":)";
    append_string(out_, name);
    out_ += "}}";
}

void ProfileWriter::append_slice(const Event& event, uint32_t lane) {
    const uint32_t category = categories_->of(event);
    const bool is_usual = category == categories_->of_path(event);
    std::string unusual;
    std::string& opening = is_usual ? openings_[pair_key(lane, event.path)] : unusual;
    if (opening.empty()) {
        opening = R"({"ph":"X","name":)";
        append_string(opening, profile_.paths.name(event.path));
        if (!is_usual)
            opening += R"(,"sl_cat":)" + (category == none ? "null" : std::to_string(category));
        if (category != none) {
            opening += R"(,"cat":)";
            append_string(opening, profile_.categories[category]);
        }
        opening += R"(,"pid":)" + std::to_string(lane_processes_[lane]) + R"(,"tid":)" +
                   std::to_string(lane + 1) + R"(,"sl":)" + std::to_string(event.path) +
                   R"(,"ts":)";
    }
    begin_event();
    out_ += opening;
    append_microseconds(out_, event.start + shift_);
    out_ += R"(,"dur":)";
    append_microseconds(out_, event.duration);
    if (event.track != 0) {
        out_ += R"(,"sl_track":)";
        append_number(out_, uint32_t{event.track});
    }
    if (event.open) out_ += R"(,"sl_open":true)";
    details_->append(out_, event);
    out_ += '}';
}

void ProfileWriter::append_sample() {
    const CounterSeries& counter = profile_.counters[next_counter_];
    if (next_sample_ == counter.samples.size()) {
        ++next_counter_;
        next_sample_ = 0;
        return;
    }
    const auto [time, value] = counter.samples[next_sample_++];
    const uint32_t process = process_id(counter.run, counter.rank, counter.process);
    begin_event();
    out_ += R"({"ph":"C","name":)";
    append_string(out_, counter.name);
    out_ += R"(,"pid":)" + std::to_string(process) + R"(,"sl":)" + std::to_string(next_counter_) +
            R"(,"ts":)";
    append_microseconds(out_, time + shift_);
    out_ += R"(,"args":{"value":)";
    append_number(out_, value);
    out_ += "}}";
}

int save_profile(const Profile& profile, const char* path) {
    AtomicFile file;
    if (const int error = file.create(path)) return error;
    ProfileWriter writer(profile);
    for (std::string_view chunk; !(chunk = writer.next()).empty();)
        if (const int error = file.append(chunk)) return error;
    return file.commit();
}

}  // namespace scopeline::detail
