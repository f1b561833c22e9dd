// Two copies of this library in one process keep two sets of stacks, and each misses the other's
// scopes. Tools rename the copies that they bundle, so a copy is known by an ELF note.
#include <link.h>

#include <cstring>

#include "base/error_boundary.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/standard_error.hpp"

namespace scopeline::detail {
namespace {

struct Note {
    ElfW(Nhdr) header;
    char name[12];
};

[[gnu::section(".note.scopeline"), gnu::used, gnu::aligned(4)]] const Note own_note{{10, 0, 1},
                                                                                    "scopeline"};

struct Copies {
    const char* paths[2];
    size_t count = 0;
    bool second_is_this = false;
};

int note_copy(dl_phdr_info* object, size_t, void* found) {
    Copies& copies = *static_cast<Copies*>(found);
    for (size_t at = 0; at < object->dlpi_phnum; ++at) {
        const ElfW(Phdr) & segment = object->dlpi_phdr[at];
        if (segment.p_type != PT_NOTE) continue;
        const auto* start = reinterpret_cast<const void*>(object->dlpi_addr + segment.p_vaddr);
        const void* note = memmem(start, segment.p_memsz, &own_note, sizeof own_note);
        if (!note) continue;
        copies.paths[copies.count++] = object->dlpi_name;
        copies.second_is_this = copies.count == 2 && note == &own_note;
        break;
    }
    return copies.count == 2;
}

// Only the second copy speaks, however many follow.
[[gnu::constructor]] void warn_if_second() {
    Copies copies;
    dl_iterate_phdr(note_copy, &copies);
    if (!copies.second_is_this || !is_enabled()) return;
    error_boundary([&] {
        warn_on_stderr(
            "two copies of the runtime are loaded, and neither sees the "
            "scopes of the other:\n  " +
            printable(copies.paths[0]) + "\n  " + printable(copies.paths[1]) +
            "\nLink against one copy. For a wheel, use: auditwheel repair --exclude "
            "libscopeline-1.so");
    });
}

}  // namespace
}  // namespace scopeline::detail
