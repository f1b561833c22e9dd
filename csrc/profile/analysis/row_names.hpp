// What rows by name are called. A scope has its own name. A module's, such as "0" or "fc", means
// something only in its caller, so it gets as many of its callers' as tell it from all others.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

class RowNames {
  public:
    // With `whole`, a module has all its callers' names, so its own depends on no other model's.
    explicit RowNames(const Profile& profile, bool whole = false);

    // Numbers that the entries and paths of one row share.
    uint32_t of_entry(size_t entry) const;
    uint32_t of_path(uint32_t path) const;
    // Empty for a scope that is no module.
    std::string_view module_name(uint32_t number) const;

  private:
    const Profile& profile_;
    std::vector<std::string> module_names_;  // numbered after the names of the profile's paths
    std::vector<uint32_t> entries_, paths_;  // both empty if there are no modules
};

}  // namespace scopeline::detail
