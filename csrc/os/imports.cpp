#include "os/imports.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "os/libraries.hpp"

namespace scopeline::detail {
namespace {

#if defined(__aarch64__)
constexpr uint64_t call_slot = R_AARCH64_JUMP_SLOT, address_slot = R_AARCH64_GLOB_DAT;
#else
constexpr uint64_t call_slot = R_X86_64_JUMP_SLOT, address_slot = R_X86_64_GLOB_DAT;
#endif

std::optional<dl_phdr_info> object_named(std::string_view name) {
    std::pair<std::string_view, std::optional<dl_phdr_info>> search{name, {}};
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t, void* data) {
            auto& [wanted, found] = *static_cast<decltype(search)*>(data);
            const std::string_view path = object->dlpi_name;
            if (path.substr(path.rfind('/') + 1) == wanted) found = *object;
            return int(found.has_value());
        },
        &search);
    return search.second;
}

class LoadedObject {
  public:
    explicit LoadedObject(const dl_phdr_info& object) : base_(object.dlpi_addr) {
        for (const auto* part = object.dlpi_phdr; part < object.dlpi_phdr + object.dlpi_phnum;
             ++part) {
            const uintptr_t start = base_ + part->p_vaddr;
            if (part->p_type == PT_GNU_RELRO)
                sealed_ = {page_of(start), page_of(start + part->p_memsz)};
            if (part->p_type != PT_DYNAMIC) continue;
            for (auto* entry = reinterpret_cast<const Elf64_Dyn*>(start); entry->d_tag; ++entry)
                if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
                    tags_[entry->d_tag] = entry->d_un.d_val;
        }
    }

    bool redirect(const char* symbol, void* function) const {
        // A library that is built with -fno-plt calls through the second table.
        return redirect_in(DT_JMPREL, DT_PLTRELSZ, call_slot, symbol, function) ||
               redirect_in(DT_RELA, DT_RELASZ, address_slot, symbol, function);
    }

  private:
    static uintptr_t page_of(uintptr_t address) {
        return address - address % uintptr_t(getpagesize());
    }

    // Some loaders leave these relative.
    template <class T>
    const T* table(int tag) const {
        return reinterpret_cast<const T*>(tags_[tag] + (tags_[tag] < base_ ? base_ : 0));
    }

    bool redirect_in(int tag, int size_tag, uint64_t type, const char* symbol,
                     void* function) const {
        for (size_t at = 0; at < tags_[size_tag] / sizeof(Elf64_Rela); ++at) {
            const Elf64_Rela& slot = table<Elf64_Rela>(tag)[at];
            if (ELF64_R_TYPE(slot.r_info) != type) continue;
            const Elf64_Sym& named = table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(slot.r_info)];
            if (std::strcmp(table<char>(DT_STRTAB) + named.st_name, symbol) == 0)
                return store(base_ + slot.r_offset, function);
        }
        return false;
    }

    bool store(uintptr_t address, void* function) const {
        const bool is_sealed = address >= sealed_.first && address < sealed_.second;
        void* page = reinterpret_cast<void*>(page_of(address));
        if (is_sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return false;
        __atomic_store_n(reinterpret_cast<void**>(address), function, __ATOMIC_RELEASE);
        if (is_sealed) mprotect(page, 1, PROT_READ);
        return true;
    }

    const uintptr_t base_;
    std::pair<uintptr_t, uintptr_t> sealed_{};
    uintptr_t tags_[DT_NUM] = {};
};

}  // namespace

void* imported_function(const char* library, const char* symbol) {
    const std::optional<dl_phdr_info> object = object_named(library);
    return function_in<void*>(object ? loaded_library(object->dlpi_name) : nullptr, symbol);
}

bool redirect_import(const char* library, const char* symbol, void* function) {
    const std::optional<dl_phdr_info> object = object_named(library);
    return object && LoadedObject(*object).redirect(symbol, function);
}

}  // namespace scopeline::detail
