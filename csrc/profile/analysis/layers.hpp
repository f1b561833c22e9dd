// Time by module, with repeated blocks folded and forward beside backward.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

struct PassTime {
    uint64_t calls = 0;
    int64_t total = 0;
    int64_t self = 0;  // outside the modules that it called
    bool measured = false;
    Figures figures{};  // of its work and its tensors. A class has only its own, as with its time.
};

struct LayerRow {
    enum class Kind { layer, type, rest };

    Kind kind;
    std::string name;
    std::string type;
    std::string scope;   // the user's scopes around it
    size_t modules = 0;  // how many distinct ones were folded into it
    PassTime forward{}, backward{}, recompute{};

    int64_t total() const { return forward.total + backward.total + recompute.total; }
    int64_t self() const { return forward.self + backward.self + recompute.self; }
};

struct Layers {
    bool on_gpu = false;  // the times are the GPU's
    int64_t whole = 0;    // of all outermost modules and the rest
    // Layers in tree order, then what belongs to no module, then classes. Largest first.
    std::vector<LayerRow> rows;
};

// With `host`, host times even where the GPU's were measured.
Layers layers_of(const Profile& profile, bool host);

}  // namespace scopeline::detail
