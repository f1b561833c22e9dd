#include "format/reader/meanings.hpp"

#include "format/reader/producers.hpp"

namespace scopeline::detail {
namespace {

template <class Key>
std::string_view name_or(const std::map<Key, std::string>& names, Key key, std::string_view id) {
    const auto found = names.find(key);
    return found == names.end() || found->second.empty() ? id : found->second;
}

std::string numbered(const char* noun, std::string_view id) {
    if (id.empty()) return noun;
    const bool is_number = id.find_first_not_of("-0123456789") == id.npos;
    return is_number ? noun + (' ' + std::string(id)) : std::string(id);
}

std::vector<std::string> listed(const Interner& texts) {
    std::vector<std::string> list;
    for (uint32_t id = 0; id < texts.size(); ++id) list.emplace_back(texts[id]);
    return list;
}

}  // namespace

Meanings find_meanings(const RawTrace& trace) {
    const Interner& texts = trace.texts;
    FileFacts file{texts};
    for (const auto& process : trace.process_names) file.processes.insert(process.second);
    for (const Label& label : trace.labels)
        if (!trace.rows[label.row].is_async) file.thread_categories.insert(texts[label.category]);
    std::vector<bool> has_slices(trace.labels.size());
    for (const TraceRow& row : trace.rows)
        for (const Slice& slice : row.slices) has_slices[slice.label] = true;

    Interner names, categories;
    std::vector<Meaning> meanings;
    for (const Label& label : trace.labels) {
        const TraceRow& row = trace.rows[label.row];
        SliceKind kind{texts[label.name],
                       texts[label.category],
                       texts[label.op_name],
                       texts[row.pid],
                       name_or(trace.process_names, row.pid, texts[row.pid]),
                       name_or(trace.thread_names, {row.pid, row.tid}, texts[row.tid]),
                       label.device,
                       row.is_async};
        apply_producer_rules(kind, file);
        Meaning meaning{kind.is_work, kind.can_have_children, none, none, kind.gpu, kind.step};
        if (kind.is_work && has_slices[meanings.size()]) {
            meaning.name = names.intern(kind.name.empty() ? "(unnamed)" : kind.name);
            if (!kind.category.empty()) meaning.category = categories.intern(kind.category);
        }
        meanings.push_back(meaning);
    }
    return {std::move(meanings), listed(names), listed(categories)};
}

std::string process_title(const RawTrace& trace, uint32_t pid) {
    const std::string id(trace.texts[pid]);
    std::string title(name_or(trace.process_names, pid, ""));
    if (title.empty()) return id.empty() ? id : numbered("process", id);
    if (const std::string_view labels = name_or(trace.process_labels, pid, ""); !labels.empty())
        title.append(" ").append(labels);
    constexpr size_t longest_real_pid = 7;  // MXNet's others are hashes of the name
    return id.empty() || id.size() > longest_real_pid ? title : title + " (" + id + ')';
}

std::string thread_title(const RawTrace& trace, const TraceRow& row) {
    const std::string unnamed = numbered("thread", trace.texts[row.tid]);
    return std::string(name_or(trace.thread_names, {row.pid, row.tid}, unnamed)) +
           (row.is_async ? " (async)" : "");
}

}  // namespace scopeline::detail
