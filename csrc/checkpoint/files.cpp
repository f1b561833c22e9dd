#include "checkpoint/files.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "format/packing.hpp"
#include "format/writer/writer.hpp"

namespace scopeline::detail {
namespace {

// Not gmtime_r(). It fixes the program's time zone, and takes a lock that a fork can leave held.
std::string utc_stamp(int64_t seconds) {
    int day = int(seconds / 86'400), month = 1, year = 1970;
    for (;;) {
        const bool leaps = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        const int length = month == 2 ? 28 + leaps : 30 + (month + month / 8) % 2;
        if (day < length) break;
        day -= length;
        if (++month > 12) month = 1, ++year;
    }
    const int time = int(seconds % 86'400);
    return formatted("%04d%02d%02dT%02d%02d%02dZ", year, month, day + 1, time / 3600,
                     time / 60 % 60, time % 60);
}

// python/scopeline/_io/checkpoint.py knows this pattern.
std::string name_with(const Process& process, const std::string& mark) {
    const std::string date = utc_stamp(process.unix_start / 1'000'000'000);
    std::string host = process.host.substr(0, std::min<size_t>(process.host.find('.'), 64));
    for (char& letter : host)
        if (letter < '0' || !(std::isalnum(letter) || letter == '_')) letter = '-';
    const std::string rank = process.rank == none ? "" : formatted("-rank%u", process.rank);
    return date + ('-' + host) + mark + rank + formatted("-pid%u", process.pid);
}

std::string child_suffix(const char* id) { return formatted("-%s-child.json", id); }
std::string resets_mark(uint32_t resets) { return formatted(".r%un", resets); }

std::string path_in_folder(const ControlBlock& block, const std::string& name) {
    return block.settings().folder + ('/' + name);
}

bool is_after_resets(const std::string& name, uint32_t resets) {
    return name.find(resets_mark(resets)) != std::string::npos;
}

std::vector<std::string> names_of_child_files(const ControlBlock& block, std::error_code& error) {
    std::vector<std::string> names;
    if (!block.has_had_children()) return names;
    const std::string suffix = child_suffix(block.settings().id);
    for (std::filesystem::directory_iterator file(block.settings().folder, error), end;
         !error && file != end; file.increment(error)) {
        std::string name = file->path().filename();
        if (name.size() > suffix.size() && name.substr(name.size() - suffix.size()) == suffix)
            names.push_back(std::move(name));
    }
    std::sort(names.begin(), names.end());
    return names;
}

// Null if its file has as much.
std::optional<Backup> unsaved_backup(const ControlBlock& block, const ChildSlot& slot,
                                     bool is_saved, uint32_t resets) {
    std::optional<Backup> backup = block.backup_of(slot, false);
    if (!backup || backup->resets != resets) return std::nullopt;
    if (std::error_code error;
        is_saved && std::filesystem::exists(path_in_folder(block, backup->name), error))
        return std::nullopt;
    backup = block.backup_of(slot);
    return backup && backup->resets == resets ? backup : std::nullopt;
}

}  // namespace

std::string parent_file_name(const Process& process) {
    return name_with(process, "") + '-' + process.family + ".json";
}

// With a number, since a process keeps its pid through exec.
std::string child_file_name(const Process& process, uint32_t resets, uint32_t number) {
    return name_with(process, resets_mark(resets) + std::to_string(number)) +
           child_suffix(process.family.c_str());
}

int save_in_folder(const ControlBlock& block, const std::string& name, const Profile& profile) {
    const std::string path = path_in_folder(block, name);
    const int error = save_profile(profile, path.c_str());
    if (error != ENOENT || block.settings().is_temporary) return error;
    std::error_code refusal;
    std::filesystem::create_directories(block.settings().folder, refusal);
    return refusal ? refusal.value() : save_profile(profile, path.c_str());
}

ChildFiles child_files(ControlBlock& block, uint32_t resets) {
    ChildFiles files{{}, {}, block.unsaved_children(resets)};
    std::vector<std::string> replaced;
    const auto take_backups = [&](bool has_files) {
        files.unsaved.clear();
        block.for_each_slot([&](ChildSlot& slot, bool) {
            files.missing += !has_files && slot.is_saved && uint32_t(slot.backup) == 0;
            const auto backup = unsaved_backup(block, slot, has_files && slot.is_saved, resets);
            if (!backup) return;
            files.unsaved.push_back(unpacked(backup->profile));
            replaced.push_back(backup->name);
        });
    };
    take_backups(true);  // first: a file that is restored meanwhile must not be missed
    std::error_code error;
    const std::vector<std::string> names = names_of_child_files(block, error);
    if (error) return take_backups(false), files;  // such as when descriptors have run out
    for (const std::string& name : names)
        if (is_after_resets(name, resets) &&
            std::count(replaced.begin(), replaced.end(), name) == 0)
            files.paths.push_back(path_in_folder(block, name));
    return files;
}

void restore_child_files(ControlBlock& block) {
    const Commands commands = block.commands();
    if (commands.collected != commands.resets) return;
    block.for_each_slot([&](ChildSlot& slot, bool has_ended) {
        const auto backup =
            has_ended ? unsaved_backup(block, slot, slot.is_saved, commands.resets) : std::nullopt;
        if (backup && save_in_folder(block, backup->name, unpacked(backup->profile)) == 0)
            slot.is_saved = true;
    });
}

void remove_earlier_child_files(ControlBlock& block) {
    const uint32_t resets = block.commands().resets;
    std::error_code error;
    for (const std::string& name : names_of_child_files(block, error))
        if (!is_after_resets(name, resets))
            std::filesystem::remove(path_in_folder(block, name), error);
}

}  // namespace scopeline::detail
