#include "profile/text/timeline.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "profile/analysis/caveats.hpp"
#include "profile/analysis/fold.hpp"
#include "profile/losses.hpp"
#include "profile/roles.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t costly_rows_named = 3;

bool has_gpu_times(const Profile& profile) {
    return any_in(profile.entries, [](const Entry& entry) { return bool(entry.measure.gpu); });
}

// Mean and p99.
std::pair<std::string, std::string> spread_of(const Distribution& finished) {
    if (finished.calls == 0) return {"-", "-"};
    return {format_duration(finished.mean()), format_duration(double(finished.percentile(99)))};
}

class Timeline {
  public:
    Timeline(const Profile& profile, const Query& query, size_t top)
        : profile_(profile), query_(query), shows_gpu_(has_gpu_times(profile)) {
        query_.by_gpu = shows_gpu_ && profile.for_gpu;
        const bool by_name = query.grouping == Grouping::name;
        lines_.push_back({Line::Kind::heading,
                          by_name ? "name" : "scope",
                          {"calls", "total", "self", "mean", "p99", "% wall"}});
        std::vector<std::string>& headings = lines_.back().cells;
        if (query_.by_gpu) headings[1] = "gpu";
        if (shows_gpu_)
            headings.insert(headings.begin() + (query_.by_gpu ? 1 : 5),
                            query_.by_gpu ? "host" : "gpu");
        std::vector<Row> rows = select_rows(profile, query_);
        matched_ = !rows.empty();
        for (auto first = rows.begin(); first != rows.end();) {
            const uint32_t thread = first->thread;
            const auto last = std::find_if(first, rows.end(),
                                           [&](const Row& row) { return row.thread != thread; });
            add_thread(thread, {std::move_iterator(first), std::move_iterator(last)}, top);
            first = last;
        }
        if (!matched_) add_untracked(none);
    }

    std::string text(const Style& style) const {
        const std::string title = printable(profile_.guard.value_or("profile")) + " Time line:";
        const size_t parts = recording_count(profile_);
        std::string text =
            emphasised(title, style) + ' ' + format_duration(double(profile_.wall)) + " wall" +
            (parts > 1 ? ", added over " + format_count(parts) + " recordings\n" : "\n") +
            lay_out(lines_, style);
        for (const auto& group : figures_) text += '\n' + lay_out(group.second, style);
        for (const std::string& note : notes(style)) text += paragraph(note, style);
        return text;
    }

  private:
    struct Costly {
        std::string label;
        double cost;
        double share;
    };

    void add_thread(uint32_t thread, std::vector<Row> rows, size_t top) {
        if (thread != none)
            lines_.push_back(
                {Line::Kind::heading, "thread " + std::to_string(thread) + ": " +
                                          printable(title_of(profile_.threads[thread]))});
        std::vector<Row> outside = take_rows_outside_guard(rows);
        add_rows(thread, std::move(rows), top);
        add_untracked(thread);
        if (outside.empty()) return;
        lines_.push_back({Line::Kind::heading, "begun elsewhere:"});
        add_rows(thread, std::move(outside), top);
    }

    // Their time is no part of the guard's, so they are not ranked among its rows.
    std::vector<Row> take_rows_outside_guard(std::vector<Row>& rows) const {
        if (!profile_.guard || query_.grouping != Grouping::path) return {};
        const Paths& paths = profile_.paths;
        const auto first = std::stable_partition(rows.begin(), rows.end(), [&](const Row& row) {
            uint32_t path = row.path;
            while (paths.parent(path) != none) path = paths.parent(path);
            return paths.name(path) == *profile_.guard;
        });
        if (first == rows.begin()) return {};
        std::vector<Row> outside(std::move_iterator{first}, std::move_iterator{rows.end()});
        rows.erase(first, rows.end());
        return outside;
    }

    void add_rows(uint32_t thread, std::vector<Row> rows, size_t top) {
        for (const Folded& item : fold_tail(profile_.paths, std::move(rows), query_, top)) {
            item.hidden ? add_fold(item) : add_row(item.row);
            add_figures(thread, item);
        }
    }

    void add_row(const Row& row) {
        const Measure& measure = row.measure;
        Line& line = add_line(Line::Kind::row, label(row), measure);
        if (query_.by_gpu && looks_launch_bound(measure)) {
            line.mark = '<';
            launch_bound_ = true;
        } else if (const std::optional<double> share = large_own_cost(measure)) {
            line.mark = '*';
            costly_.push_back({line.label, measure.own_cost, *share});
        }
    }

    void add_fold(const Folded& fold) {
        const std::string above =
            fold.row.path == none ? "" : printable(profile_.paths.joined(fold.row.path)) + '/';
        add_line(
            Line::Kind::summary,
            above + '(' + format_count(fold.hidden) + " more)" + (fold.row.on_gpu ? " [gpu]" : ""),
            fold.row.measure);
        folded_ = true;
    }

    // For the line that was added last. A fold has no rates: not all of its time had a part in
    // them.
    void add_figures(uint32_t thread, const Folded& item) {
        const Measure& measure = item.row.measure;
        for (const Figure& figure : measure.figures) {
            if (figure.is_evidence()) continue;
            std::vector<Line>& lines = figures_[figure.group];
            if (lines.empty())
                lines.push_back(
                    {Line::Kind::heading, printable(figure.group), {"total", "per second"}});
            const std::optional<double> rate = figure.rate(item.hidden ? 0 : measure.total);
            lines.push_back({lines_.back().kind,
                             (thread == none ? "" : formatted("thread%u::", thread)) +
                                 lines_.back().label + ": " + printable(figure.name) +
                                 (figure.is_peak ? " (peak)" : ""),
                             {format_amount(figure.value), rate ? format_rate(*rate) : "-"}});
        }
    }

    void add_untracked(uint32_t thread) {
        if (query_.filters()) return;
        const std::optional<int64_t> time = untracked_time(profile_, thread);
        Measure measure;
        measure.total = measure.self = time.value_or(0);
        Line& line = add_line(Line::Kind::summary, "(untracked)", measure);
        line.cells[0] = "";
        if (time) return;
        for (std::string& cell : line.cells)
            if (!cell.empty()) cell = "-";
    }

    Line& add_line(Line::Kind kind, std::string label, const Measure& measure) {
        const bool is_row = kind == Line::Kind::row;
        const GpuMeasure& gpu = measure.gpu;
        const auto if_on_gpu = [&](std::string text) { return gpu ? text : is_row ? "-" : ""; };
        std::string calls = format_count(measure.finished.calls);
        if (measure.open > 0) calls += '+' + format_count(measure.open);
        any_open_ = any_open_ || measure.open > 0;

        const bool by_gpu = query_.by_gpu;
        const double percent = percent_of_wall(profile_, by_gpu ? gpu.total : measure.total);
        const std::string share = formatted("%.1f%%", percent);
        const std::string host = format_duration(double(measure.total));
        const std::string on_gpu = if_on_gpu(format_duration(double(gpu.total)));
        auto [mean, p99] = spread_of(by_gpu ? gpu.finished : measure.finished);
        if (by_gpu && gpu.is_sum) p99 = "-";
        if (!is_row) mean = p99 = "";

        std::vector<std::string> cells;
        if (by_gpu) {
            cells = {calls, host, on_gpu,          if_on_gpu(format_duration(double(gpu.self))),
                     mean,  p99,  if_on_gpu(share)};
        } else {
            cells = {calls, host, format_duration(double(measure.self)), mean, p99, share};
            if (shows_gpu_) cells.insert(cells.end() - 1, on_gpu);
        }
        return lines_.emplace_back(Line{kind, std::move(label), std::move(cells), percent / 100});
    }

    std::string label(const Row& row) const {
        return printable(label_of(profile_, row, query_.grouping)) + (row.on_gpu ? " [gpu]" : "");
    }

    std::string gpu_note() const {
        if (any_in(profile_.entries, [](const Entry& entry) { return entry.measure.gpu.is_sum; }))
            return "gpu and the columns after it are the time of the kernels that a scope "
                   "launched.";
        std::vector<std::string> streams;
        for (const Stream& stream : profile_.streams) streams.push_back(printable(stream.name));
        const std::string note =
            "gpu and the columns after it are stream time, idle gaps included" +
            (streams.empty() ? "" : ", on " + first_few(streams));
        return note + (streams.size() > 1 ? ". Streams overlap, so their times do not add up: the "
                                            "gpu view has the time that each device was busy."
                                          : ".");
    }

    std::string own_cost_note() const {
        std::vector<Costly> costly = costly_;
        std::stable_sort(costly.begin(), costly.end(), [](const Costly& left, const Costly& right) {
            return left.cost > right.cost;
        });
        std::string note = "* The profiler's own cost is a large part of these rows: about";
        for (size_t at = 0; at < std::min(costly.size(), costly_rows_named); ++at)
            note += formatted("%s %.0f%% of ", at ? "," : "", 100 * costly[at].share) +
                    costly[at].label;
        return note + ". " + own_cost_remedy;
    }

    std::optional<std::string> modules_note() const {
        const auto is_module = [](std::string_view one) { return role_in(one) == roles::module; };
        const auto is_sought = [&](std::string_view one) { return type_in(one) == query_.match; };
        if (!any_in(profile_.categories, is_module)) return std::nullopt;
        if (!matched_ && !query_.match.empty() && any_in(profile_.categories, is_sought))
            return "It is a module's class: ask for it as the category, or in the layers view.";
        if (folded_) return "The layers view is shorter: it adds up a model's repeated blocks.";
        return std::nullopt;
    }

    std::vector<std::string> notes(const Style& style) const {
        std::vector<std::string> notes;
        if (query_.by_gpu) notes.push_back(gpu_note());
        if (!figures_.empty()) notes.push_back(rate_note);
        if (launch_bound_) notes.push_back(std::string("< ") + launch_bound_note);
        if (!costly_.empty()) notes.push_back(own_cost_note());
        if (any_open_)
            notes.push_back("+N calls are still open: they count in total and self only.");
        if (folded_) notes.push_back("Small rows are folded: " + style.unfold + " shows them all.");
        if (!matched_ && !query_.match.empty())
            notes.push_back("No row contains \"" + printable(query_.match) + "\".");
        else if (!matched_ && query_.filters())
            notes.push_back("No row passes the filters.");
        if (auto note = modules_note()) notes.push_back(*note);
        if (auto note = overlap_note(profile_, query_.threads_apart)) notes.push_back(*note);
        if (profile_.threads.size() > 1 && !query_.threads_apart)
            notes.back() += " (untracked) is that of the busiest thread.";
        if (auto note = lost_events_note(profile_)) notes.push_back(*note);
        if (auto note = clock_note(profile_)) notes.push_back(*note);
        if (!style.warnings) return notes;
        for (const std::string& warning : warnings_of(profile_))
            notes.push_back("Warning: " + printable(warning));
        return notes;
    }

    const Profile& profile_;
    Query query_;
    const bool shows_gpu_;
    std::vector<Line> lines_;
    std::map<std::string, std::vector<Line>> figures_;  // by group
    std::vector<Costly> costly_;
    bool matched_ = false;
    bool any_open_ = false;
    bool folded_ = false;
    bool launch_bound_ = false;
};

}  // namespace

std::string format_timeline(const Profile& profile, const Query& query, size_t top,
                            const Style& style) {
    return Timeline(profile, query, top).text(style);
}

}  // namespace scopeline::detail
