#include "checkpoint/control_block.hpp"

#include <cstdio>
#include <cstring>
#include <thread>

#include <mutex>
#include "base/text.hpp"
#include "build_id.hpp"
#include "os/memory.hpp"
#include "os/process.hpp"
#include "os/termination.hpp"

namespace scopeline::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_switch = 1s, time_to_write = 10s;
// So that a job with a few children keeps all their events.
constexpr uint32_t files_before_inheriting = 4;
constexpr int64_t first_backup_at = 1 << 20, largest_backup = 64 << 20;

struct BackupHeader {
    uint32_t resets;
    char name[252];
};

// Named after the build too, since only the same one has the same layout.
MemoryFile memory_file_of(const char* id) {
    MemoryFile file{};
    std::snprintf(file.name.data(), file.name.size(), "scopeline-%.8s-%.16s", SCOPELINE_BUILD_ID,
                  id);
    return file;
}

}  // namespace

std::shared_ptr<ControlBlock> ControlBlock::create(const SharedSettings& settings) {
    static_assert(sizeof(Shared) <= first_backup_at);
    auto block = std::make_shared<ControlBlock>();
    MemoryFile file = memory_file_of(settings.id);
    block->shared_ = new (file.create(sizeof(Shared))) Shared();
    block->shared_->settings = settings;
    block->shared_->file = file;
    block->holds_file_ = true;
    return block;
}

std::shared_ptr<ControlBlock> ControlBlock::join(const std::string& ticket) {
    int pid, descriptor;
    char id[sizeof SharedSettings::id];
    if (std::sscanf(ticket.c_str(), "%9d:%9d:%16s", &pid, &descriptor, id) != 3) return nullptr;
    auto block = std::make_shared<ControlBlock>();
    const MemoryFile file{memory_file_of(id).name, pid, descriptor};
    block->shared_ = static_cast<Shared*>(file.map(sizeof(Shared)));
    return block->shared_ && !block->shared_->ended ? block : nullptr;
}

ControlBlock::~ControlBlock() {
    close_file();
    // A handler may be waking its threads.
    if (shared_ && !is_terminating()) unmap_pages(shared_, sizeof(Shared));
}

void ControlBlock::close_file() {
    if (holds_file_.exchange(false)) shared_->file.close();
}

std::string ControlBlock::ticket() const {
    return formatted("%d:%d:%s", shared_->file.creator, shared_->file.descriptor, settings().id);
}

// The number first: what follows is then at least as new.
Commands ControlBlock::commands() const {
    return {shared_->command, shared_->resets, shared_->flushes,
            shared_->paused,  shared_->ended,  shared_->collected};
}

void ControlBlock::set_paused(bool paused) {
    if (shared_->paused.exchange(paused) != paused) await_children(time_to_switch);
}

void ControlBlock::reset() {
    unsaved_children(shared_->resets + 1) = 0;
    const uint32_t resets = ++shared_->resets;
    await_children(time_to_write);
    shared_->collected = resets;
}

void ControlBlock::flush() {
    ++shared_->flushes;
    await_children(time_to_write);
}

void ControlBlock::end() {
    shared_->ended = true;
    await_children(time_to_write);
}

void ControlBlock::wake_children() { await_children(time_to_switch); }

void ControlBlock::await_children(std::chrono::milliseconds limit) {
    const uint32_t command = ++shared_->command, slots = shared_->slots_used;
    if (slots == 0) return;
    wake_all(changes());
    const Deadline start = Deadline::clock::now();
    for (ChildSlot* slot = shared_->slots; slot != shared_->slots + slots; ++slot) {
        // A switch comes with every few steps, so one child may hold up only the first.
        if (slot->is_silent && limit == time_to_switch) continue;
        while (int32_t(slot->acknowledged - command) < 0) {
            if (std::unique_lock(slot->held, std::try_to_lock)) break;
            const auto waited = Deadline::clock::now() - start;
            const bool is_late = waited >= limit / 50;
            if (waited >= limit ||
                (is_late && error_boundary([&] { return is_suspended(slot->pid); }))) {
                slot->is_silent = true;
                break;
            }
            std::this_thread::sleep_for(is_late ? 1000us : 50us);
        }
    }
}

ChildSlot* ControlBlock::take_slot(uint64_t group, bool& inherits) {
    const auto first_free = [&](auto suits) -> ChildSlot* {
        for (ChildSlot& slot : shared_->slots) {
            if (!suits(slot) || !slot.held.try_lock()) continue;
            if (suits(slot)) return &slot;
            slot.held.unlock();
        }
        return nullptr;
    };
    ChildSlot* slot = shared_->files < files_before_inheriting
                          ? nullptr
                          : first_free([&](ChildSlot& one) { return one.group == group; });
    inherits = slot;
    if (!slot) slot = first_free([](ChildSlot& one) { return uint32_t(one.backup) == 0; });
    if (!slot) slot = first_free([](ChildSlot&) { return true; });
    if (!slot) return nullptr;

    slot->pid = own_pid();
    slot->is_silent = false;
    const auto count = uint32_t(slot - shared_->slots + 1);
    for (uint32_t used = 0;
         used < count && !shared_->slots_used.compare_exchange_weak(used, count);) {
    }
    return slot;
}

// Each slot has two places, used in turn, so that a kill in the middle of one leaves the other.
// Memory is taken only where something is written.
int64_t ControlBlock::backup_place(const ChildSlot& slot, uint64_t version) const {
    return first_backup_at + (2 * (&slot - shared_->slots) + int64_t(version % 2)) * largest_backup;
}

bool ControlBlock::store_backup(ChildSlot& slot, const Backup& backup, uint64_t group) {
    BackupHeader header{backup.resets, {}};
    backup.name.copy(header.name, sizeof header.name - 1);
    const uint64_t version = (slot.backup >> 32) + 1, size = backup.profile.size();
    const int64_t at = backup_place(slot, version);
    const bool stored =
        size + sizeof header <= largest_backup && shared_->file.write(&header, sizeof header, at) &&
        shared_->file.write(backup.profile.data(), size, at + int64_t{sizeof header});
    slot.group = 0;
    slot.is_saved = false;
    slot.backup = version << 32 | (stored ? size : 0);
    if (stored) slot.group = group;
    return stored;
}

std::optional<Backup> ControlBlock::backup_of(const ChildSlot& slot, bool with_profile) const {
    for (uint64_t seen; uint32_t(seen = slot.backup) != 0;) {
        const int64_t at = backup_place(slot, seen >> 32);
        BackupHeader header;
        std::string profile(with_profile ? uint32_t(seen) : 0, '\0');
        if (!shared_->file.read(&header, sizeof header, at) ||
            !shared_->file.read(profile.data(), profile.size(), at + int64_t{sizeof header}))
            break;
        if (slot.backup == seen)
            return Backup{{header.name, strnlen(header.name, sizeof header.name)},
                          header.resets,
                          std::move(profile)};
    }
    return std::nullopt;
}

void ControlBlock::for_each_slot(const std::function<void(ChildSlot&, bool)>& visit) {
    for (ChildSlot* slot = shared_->slots; slot != shared_->slots + shared_->slots_used; ++slot)
        visit(*slot, std::unique_lock(slot->held, std::try_to_lock).owns_lock());
}

}  // namespace scopeline::detail
