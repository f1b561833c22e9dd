// The names and paths of a profile, each stored once. A parent always precedes its children.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace scopeline::detail {

constexpr uint32_t none = UINT32_MAX;
constexpr std::string_view overflow_name = "(other)";

class Paths {
  public:
    uint32_t intern(uint32_t parent, const std::string& name);
    // Returns the number here of each of the other's paths.
    std::vector<uint32_t> intern_all(const Paths& other);
    uint32_t find(uint32_t parent, const std::string& name) const;

    uint32_t size() const { return uint32_t(links_.size()); }
    size_t name_count() const { return names_.size(); }
    size_t name_bytes() const { return name_bytes_; }
    uint32_t parent(uint32_t path) const { return links_[path].parent; }
    uint32_t name_id(uint32_t path) const { return links_[path].name; }
    const std::string& name(uint32_t path) const { return names_[links_[path].name]; }

    // Also true of the path itself.
    bool is_under(uint32_t path, uint32_t ancestor) const {
        while (path != none && path > ancestor) path = parent(path);
        return path == ancestor;
    }

    std::string joined(uint32_t path) const;

  private:
    struct Link {
        uint32_t parent;
        uint32_t name;
    };

    std::vector<std::string> names_;  // UTF-8, with Python's lone surrogates allowed
    std::vector<Link> links_;
    std::unordered_map<std::string, uint32_t> name_ids_;
    std::unordered_map<uint64_t, uint32_t> path_ids_;
    size_t name_bytes_ = 0;
};

inline uint64_t pair_key(uint32_t first, uint32_t second) { return uint64_t{first} << 32 | second; }

}  // namespace scopeline::detail
