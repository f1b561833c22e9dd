// What a process had of its machine, and what its tensors took of that.
#pragma once

#include "profile/figures.hpp"

namespace scopeline::detail {

// Tensors of one kind from one place. Repeated blocks are folded, as in "h.*".
struct TensorGroup {
    std::string kind;
    std::string path;  // of the scope that made them, or of the layer that holds them
    std::string line;  // of the user's code that made them
    int64_t bytes = 0;
    bool is_rest = false;            // all the smaller groups of its kind
    std::vector<int64_t> history{};  // by DeviceTensors::history_steps
};

// What was alive at one moment.
struct TensorLevel {
    int64_t bytes = 0;
    std::optional<uint64_t> step{};
    std::string path{}, line{};
    std::vector<TensorGroup> groups{};  // largest first
};

struct DeviceTensors {
    std::string device;
    std::optional<TensorLevel> peak{}, latest{};
    std::optional<TensorLevel> failure{};  // at the latest allocation that was refused
    int64_t refused_bytes = 0;
    uint64_t failures = 0;

    std::vector<int64_t> history_steps{};  // at whose ends the groups were weighed
    std::vector<TensorGroup> growing{};    // those that grew most first; together they are all

    // Over the step that has the peak: the most in each stretch of it.
    std::vector<int64_t> curve_times{}, curve_bytes{};
    std::vector<std::string> curve_paths{};
};

struct Resources {
    uint32_t process = 0;
    Figures figures{};
    std::vector<DeviceTensors> tensors{};
};

// Saved files hold these words.
namespace groups {
constexpr const char* flops = "_flops";
constexpr const char* flops_in_steps = "_flops in steps";
constexpr const char* bytes = "_bytes";
constexpr const char* no_formula = "_no formula";
constexpr const char* uncounted = "_uncounted";
constexpr const char* tensors = "_tensors";
constexpr const char* room = "_room";
}  // namespace groups

}  // namespace scopeline::detail
