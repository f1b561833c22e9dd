#include "cuda/nvtx.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "os/libraries.hpp"

namespace scopeline::detail::nvtx {
namespace {

constexpr uint16_t version = 3;

struct Attributes {
    uint16_t version = nvtx::version, size = sizeof(Attributes);
    uint32_t category = 0, colour_type = 0, colour = 0, payload_type = 0, reserved = 0;
    uint64_t payload = 0;
    int32_t message_type = 3;  // a registered string
    Label message = nullptr;
};

// The tool writes its functions into these, module by module.
using Function = void (*)();
constexpr unsigned modules = 7, slots_per_module = 16, domain_module = 5;
constexpr unsigned module_sizes[modules] = {0, 16, 9, 15, 7, 16, 7};
Function slots[modules][slots_per_module];
Function* slot_tables[modules][slots_per_module + 1];

enum Call {
    range_start = 2,
    range_end,
    range_push,
    range_pop,
    register_string = 10,
    create_domain = 12
};

const void* domain;

template <class Result, class... Arguments>
Result call(Call which, Arguments... arguments) {
    const auto function = reinterpret_cast<Result (*)(Arguments...)>(slots[domain_module][which]);
    return function ? function(arguments...) : Result();
}

int get_function_table(unsigned module, Function*** table, unsigned* size) {
    if (module == 0 || module >= modules) return 0;
    for (unsigned slot = 1; slot < module_sizes[module]; ++slot)
        slot_tables[module][slot] = &slots[module][slot];
    if (table) *table = slot_tables[module];
    if (size) *size = module_sizes[module];
    return 1;
}

const void* get_export_table(uint32_t which) {
    static const struct {
        size_t size = sizeof(*this);
        decltype(&get_function_table) get = get_function_table;
    } callbacks;
    static const struct {
        size_t size = sizeof(*this);
        uint32_t ours = version, reserved = 0;
        void (*set_theirs)(uint32_t) = [](uint32_t) {};
    } versions;
    return which == 1 ? static_cast<const void*>(&callbacks) : which == 3 ? &versions : nullptr;
}

bool attach_tool() {
    const auto initialise = function_in<int (*)(decltype(&get_export_table))>(
        load_library_named_by("NVTX_INJECTION64_PATH"), "InitializeInjectionNvtx2");
    if (!initialise || !initialise(get_export_table)) return false;
    domain = call<const void*>(create_domain, "scopeline");
    return true;
}

}  // namespace

bool tool_is_attached() {
    static const bool attached = attach_tool();
    return attached;
}

Label register_label(std::string_view name) {
    return call<Label>(register_string, domain, printable(name).c_str());
}

void Range::begin(Label label, bool may_overlap) {
    Attributes attributes;
    attributes.message = label;
    kind_ = may_overlap ? Kind::started : Kind::pushed;
    thread_ = std::this_thread::get_id();
    if (may_overlap)
        id_ = call<uint64_t>(range_start, domain, &std::as_const(attributes));
    else
        call<int>(range_push, domain, &std::as_const(attributes));
}

Range::~Range() {
    if (kind_ == Kind::started) call<void>(range_end, domain, id_);
    if (kind_ == Kind::pushed && thread_ == std::this_thread::get_id())
        call<int>(range_pop, domain);
}

}  // namespace scopeline::detail::nvtx
