// The operator details of a profile, merged and put into words.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// One for each path and set of inputs.
std::vector<ShapeEntry> shape_rows(const Profile& profile);
// One for each path and placement, in order of first use.
std::vector<MemoryEntry> memory_rows(const Profile& profile);
// DALI's: the placement, an underscore and the path.
std::string memory_key(const Profile& profile, const MemoryEntry& entry);

// As in "float32[2,3] cuda:0".
std::string shape_text(const ArrayInfo& array);
// Each with its name. Equal for arrays that are alike.
std::string arrays_text(const std::vector<ArrayInfo>& arrays);
// In the layout of Caffe2's operator observer, without a final line break.
std::string caffe2_block(const std::string& type, const std::string& id,
                         const Description& description, int64_t duration);

}  // namespace scopeline::detail
