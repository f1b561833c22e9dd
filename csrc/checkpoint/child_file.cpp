#include "checkpoint/child_file.hpp"

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "format/packing.hpp"
#include "profile/analysis/earlier_workers.hpp"
#include "profile/analysis/trimming.hpp"

namespace scopeline::detail {
namespace {

// A file is sorted into a run and a rank as a whole.
uint64_t kin_of(const Process& process) {
    return std::hash<std::string>{}(std::to_string(process.rank) + '/' + process.job + '/' +
                                    process.attempt + '/' + process.master + '/' + process.launch +
                                    '/' + process.worker_of) |
           1;
}

}  // namespace

// The seat comes first: a reset after this reading waits for its answer.
ChildFile::ChildFile(Family& family, const Process& process)
    : family_(family),
      kin_(kin_of(process)),
      seat_(family.take_seat(kin_, inherits_)),
      resets_(family.orders().resets) {
    error_boundary([&] {
        std::optional<Backup> backup = inherits_ ? family.backup_of(*seat_) : std::nullopt;
        if (!backup || backup->resets != resets_) return;
        earlier_ = with_oldest_workers_merged(unpacked(backup->profile));
        name_ = std::move(backup->name);
    });
}

void ChildFile::begin_anew(uint32_t resets) {
    resets_ = resets;
    name_.clear();
    earlier_.reset();
}

int ChildFile::write(const Profile& own) {
    if (name_.empty())
        name_ = child_file_name(own.processes.front(), resets_, family_.next_file_number());
    const Profile whole = earlier_ ? with_earlier_workers(own, *earlier_) : own;
    const bool has_backup = back_up(whole);
    const int error = save_in_folder(family_, name_, whole);
    if (error == 0) Family::note_saved(seat_);
    return has_backup && family_.settings().is_temporary ? 0 : error;
}

bool ChildFile::back_up(Profile whole) {
    keep_latest_events(whole, {}, {limits::checkpoint_events, 0, limits::backup_events});
    // Steps are one program's, and would not stay flat.
    const bool is_inheritable =
        whole.step_series.empty() && whole.entries.size() < limits::finished_entries;
    return family_.store_backup(seat_, {name_, resets_, packed(whole)}, is_inheritable ? kin_ : 0);
}

}  // namespace scopeline::detail
