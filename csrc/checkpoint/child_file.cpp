#include "checkpoint/child_file.hpp"

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "format/packing.hpp"
#include "profile/analysis/trimming.hpp"

namespace scopeline::detail {
namespace {

// A file is sorted into a run and a rank as a whole.
uint64_t group_of(const Process& process) {
    return std::hash<std::string>{}(process.place() + '/' + process.job + '/' + process.attempt +
                                    '/' + process.master + '/' + process.launch + '/' +
                                    process.worker_of) |
           1;
}

}  // namespace

// The slot comes first: a reset after this reading waits for its answer.
ChildFile::ChildFile(ControlBlock& block, const Process& process)
    : block_(block),
      group_(group_of(process)),
      slot_(block.take_slot(group_, inherits_)),
      resets_(block.commands().resets) {
    error_boundary([&] {
        std::optional<Backup> backup = inherits_ ? block.backup_of(*slot_) : std::nullopt;
        if (!backup || backup->resets != resets_) return;
        earlier_ = with_oldest_workers_merged(unpacked(backup->profile));
        name_ = std::move(backup->name);
    });
}

void ChildFile::begin_anew(uint32_t resets) {
    resets_ = resets;
    is_unsaved_ = false;
    name_.clear();
    earlier_.reset();
}

int ChildFile::write(const Profile& own) {
    if (name_.empty())
        name_ = child_file_name(own.processes.front(), resets_, block_.next_file_number());
    const Profile whole = earlier_ ? with_earlier_workers(own, *earlier_) : own;
    const bool has_backup = slot_ && back_up(whole);
    const int error = save_in_folder(block_, name_, whole);
    if (error == 0 && slot_) slot_->is_saved = true;
    const bool was_unsaved = std::exchange(is_unsaved_, error != 0 && !has_backup);
    block_.unsaved_children(resets_) += uint32_t(is_unsaved_ - was_unsaved);
    return has_backup && block_.settings().is_temporary ? 0 : error;
}

bool ChildFile::back_up(Profile whole) {
    keep_latest_events(whole, {}, {limits::checkpoint_events, 0, limits::backup_events});
    // Steps are one program's, and would not stay flat.
    const bool is_inheritable = group_of(whole.processes.front()) == group_ &&
                                whole.step_series.empty() &&
                                whole.entries.size() < limits::finished_entries;
    return block_.store_backup(*slot_, {name_, resets_, packed(whole)},
                               is_inheritable ? group_ : 0);
}

}  // namespace scopeline::detail
