// The part of a family that holds backups. Each seat has two places for them, used in turn, so that
// a kill in the middle of one leaves the other. Memory is taken only where something is written.
#include <unistd.h>

#include <cstring>

#include "checkpoint/control_block_layout.hpp"

namespace scopeline::detail {
namespace {

constexpr off_t first_backup_at = 1 << 20, largest_backup = 64 << 20;
static_assert(sizeof(Family::Board) <= first_backup_at);

struct BackupHeader {
    uint32_t resets;
    char name[252];
};

struct OpenMemory {
    const int descriptor;
    ~OpenMemory() {
        if (descriptor >= 0) close(descriptor);
    }

    bool write(const void* data, size_t size, off_t at) const {
        return pwrite(descriptor, data, size, at) == ssize_t(size);
    }
    bool read(void* data, size_t size, off_t at) const {
        return pread(descriptor, data, size, at) == ssize_t(size);
    }
};

off_t backup_place(ptrdiff_t seat, uint64_t version) {
    return first_backup_at + (2 * seat + off_t(version % 2)) * largest_backup;
}

}  // namespace

bool Family::store_backup(Seat* seat, const Backup& backup, uint64_t kin) {
    if (!seat) return false;
    BackupHeader header{backup.resets, {}};
    backup.name.copy(header.name, sizeof header.name - 1);
    const uint64_t version = (seat->backup >> 32) + 1, size = backup.profile.size();
    const off_t at = backup_place(seat - board_->seats, version);
    const OpenMemory memory{open_memory()};
    const bool stored = size + sizeof header <= largest_backup &&
                        memory.write(&header, sizeof header, at) &&
                        memory.write(backup.profile.data(), size, at + off_t(sizeof header));
    seat->kin = 0;
    seat->is_saved = false;
    seat->backup = version << 32 | (stored ? size : 0);
    if (stored) seat->kin = kin;
    return stored;
}

void Family::note_saved(Seat* seat) {
    if (seat) seat->is_saved = true;
}

std::optional<Backup> Family::backup_of(const Seat& seat, bool with_profile) const {
    const OpenMemory memory{open_memory()};
    for (uint64_t seen; uint32_t(seen = seat.backup) != 0;) {
        const off_t at = backup_place(&seat - board_->seats, seen >> 32);
        BackupHeader header;
        std::string profile(with_profile ? uint32_t(seen) : 0, '\0');
        if (!memory.read(&header, sizeof header, at) ||
            !memory.read(profile.data(), profile.size(), at + off_t(sizeof header)))
            break;
        if (seat.backup == seen)
            return Backup{{header.name, strnlen(header.name, sizeof header.name)},
                          header.resets,
                          std::move(profile)};
    }
    return std::nullopt;
}

void Family::for_each_seat(const std::function<void(Seat&, bool, bool)>& visit) {
    for (Seat* seat = board_->seats; seat != board_->seats + board_->seats_used; ++seat) {
        const std::unique_ptr<Seat, void (*)(Seat*)> taken(seat->try_to_take() ? seat : nullptr,
                                                           leave);
        visit(*seat, seat->is_saved, taken != nullptr);
    }
}

}  // namespace scopeline::detail
