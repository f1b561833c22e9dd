// The files of a recording's processes, in its folder.
#pragma once

#include "checkpoint/control_block.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

std::string parent_file_name(const Process& process);
std::string child_file_name(const Process& process, uint32_t resets, uint32_t number);

// Makes the folder again if it has gone. Returns 0 or an errno value.
int save_in_folder(const ControlBlock& block, const std::string& name, const Profile& profile);

// What the children recorded after so many resets.
struct ChildFiles {
    std::vector<std::string> paths;
    std::vector<Profile> unsaved;  // the backups of those that have no file, or only an older one
    uint64_t missing = 0;          // children that have neither
};
ChildFiles child_files(ControlBlock& block, uint32_t resets);

// Writes the missing files of children that have ended.
void restore_child_files(ControlBlock& block);
// Those from before the latest reset.
void remove_earlier_child_files(ControlBlock& block);

}  // namespace scopeline::detail
