#include "format/writer/file_header.hpp"

#include <cmath>

#include "build_id.hpp"
#include "format/writer/json_text.hpp"

namespace scopeline::detail {
namespace {

class HeaderWriter {
  public:
    explicit HeaderWriter(std::string& out) : out_(out) {}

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
            if (!is_one_of<T, Histogram::value_type, int64_t>) out_ += '\n';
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
};

}  // namespace

void append_header(std::string& out, const Profile& profile, const FileLayout& layout) {
    out += "{\"version\":" + std::to_string(file_version) +
           ",\"written_by\":\"scopeline " SCOPELINE_VERSION "\"";
    HeaderWriter writer(out);
    writer.fields(profile);
    writer.fields(layout);
    out += '}';
}

}  // namespace scopeline::detail
