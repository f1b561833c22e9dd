#include "profile/paths.hpp"

namespace scopeline::detail {

uint32_t Paths::intern(uint32_t parent, const std::string& name) {
    if (const uint32_t known = find(parent, name); known != none) return known;
    // The lists grow before the indexes, so that a failed allocation leaves no dangling index.
    auto named = name_ids_.find(name);
    if (named == name_ids_.end()) {
        names_.push_back(name);
        name_bytes_ += name.size();
        named = name_ids_.emplace(name, uint32_t(names_.size() - 1)).first;
    }
    links_.push_back({parent, named->second});
    path_ids_.emplace(pair_key(parent, named->second), size() - 1);
    return size() - 1;
}

std::vector<uint32_t> Paths::intern_all(const Paths& other) {
    std::vector<uint32_t> numbers;
    for (uint32_t path = 0; path < other.size(); ++path) {
        const uint32_t above = other.parent(path);
        numbers.push_back(intern(above == none ? none : numbers[above], other.name(path)));
    }
    return numbers;
}

uint32_t Paths::find(uint32_t parent, const std::string& name) const {
    const auto named = name_ids_.find(name);
    if (named == name_ids_.end()) return none;
    const auto path = path_ids_.find(pair_key(parent, named->second));
    return path == path_ids_.end() ? none : path->second;
}

std::string Paths::joined(uint32_t path) const {
    size_t length = name(path).size();
    for (uint32_t part = parent(path); part != none; part = parent(part))
        length += name(part).size() + 1;
    std::string text(length, '/');
    for (uint32_t part = path; part != none; part = parent(part), --length) {
        length -= name(part).size();
        name(part).copy(&text[length], name(part).size());
    }
    return text;
}

}  // namespace scopeline::detail
