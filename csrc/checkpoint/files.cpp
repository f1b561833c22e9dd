#include "checkpoint/files.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/text.hpp"
#include "format/packing.hpp"
#include "format/writer/save.hpp"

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

std::string child_suffix(const char* family) { return formatted("-%s-child.json", family); }
std::string resets_mark(uint32_t resets) { return formatted(".r%un", resets); }

std::string path_in_folder(const Family& family, const std::string& name) {
    return family.settings().folder + ('/' + name);
}

bool is_after_resets(const std::string& name, uint32_t resets) {
    return name.find(resets_mark(resets)) != std::string::npos;
}

std::vector<std::string> names_of_child_files(const Family& family) {
    std::vector<std::string> names;
    if (!family.has_had_children()) return names;
    const std::string suffix = child_suffix(family.settings().id);
    std::error_code error;
    for (std::filesystem::directory_iterator file(family.settings().folder, error), end;
         !error && file != end; file.increment(error)) {
        std::string name = file->path().filename();
        if (name.size() > suffix.size() && name.substr(name.size() - suffix.size()) == suffix)
            names.push_back(std::move(name));
    }
    std::sort(names.begin(), names.end());
    return names;
}

// Null if its file has as much.
std::optional<Backup> unsaved_backup(const Family& family, const Family::Seat& seat, bool is_saved,
                                     uint32_t resets) {
    std::optional<Backup> backup = family.backup_of(seat, false);
    if (!backup || backup->resets != resets) return std::nullopt;
    if (is_saved && access(path_in_folder(family, backup->name).c_str(), F_OK) == 0)
        return std::nullopt;
    backup = family.backup_of(seat);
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

int save_in_folder(const Family& family, const std::string& name, const Profile& profile) {
    const std::string path = path_in_folder(family, name);
    const int error = save_profile(profile, path.c_str());
    if (error != ENOENT || family.settings().is_temporary) return error;
    std::error_code refusal;
    std::filesystem::create_directories(family.settings().folder, refusal);
    return refusal ? refusal.value() : save_profile(profile, path.c_str());
}

ChildFiles child_files(Family& family, uint32_t resets) {
    ChildFiles files;
    std::vector<std::string> replaced;
    // First: a file that is restored meanwhile must not be missed.
    family.for_each_seat([&](Family::Seat& seat, bool is_saved, bool) {
        const std::optional<Backup> backup = unsaved_backup(family, seat, is_saved, resets);
        if (!backup) return;
        files.unsaved.push_back(unpacked(backup->profile));
        replaced.push_back(backup->name);
    });
    for (const std::string& name : names_of_child_files(family))
        if (is_after_resets(name, resets) &&
            std::count(replaced.begin(), replaced.end(), name) == 0)
            files.paths.push_back(path_in_folder(family, name));
    return files;
}

void restore_child_files(Family& family) {
    const Orders orders = family.orders();
    if (orders.collected != orders.resets) return;
    family.for_each_seat([&](Family::Seat& seat, bool is_saved, bool has_ended) {
        const auto backup =
            has_ended ? unsaved_backup(family, seat, is_saved, orders.resets) : std::nullopt;
        if (backup && save_in_folder(family, backup->name, unpacked(backup->profile)) == 0)
            Family::note_saved(&seat);
    });
}

void remove_earlier_child_files(Family& family) {
    const uint32_t resets = family.orders().resets;
    for (const std::string& name : names_of_child_files(family))
        if (!is_after_resets(name, resets)) unlink(path_in_folder(family, name).c_str());
}

}  // namespace scopeline::detail
