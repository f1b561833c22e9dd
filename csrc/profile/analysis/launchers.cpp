#include "profile/analysis/launchers.hpp"

namespace scopeline::detail {
namespace {

// Saved files hold these words, and this hash: 64-bit FNV-1a.
constexpr const char *kernel_calls = "_kernel calls", *kernel_time = "_kernel time";

std::string hash_of_kernel(std::string_view name) {
    unsigned long long hash = 0xcbf29ce484222325;
    for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001b3;
    return formatted("%016llx", hash);
}

}  // namespace

void add_kernel(Figures& figures, std::string_view kernel, uint64_t calls, int64_t time) {
    const std::string hash = hash_of_kernel(kernel);
    add_figure(figures, {kernel_calls, hash, double(calls)});
    add_figure(figures, {kernel_time, hash, double(time)});
}

std::vector<Launcher> launchers_of(const Profile& profile) {
    std::unordered_map<std::string, uint32_t> kernels;
    std::vector<bool> is_hashed(profile.paths.name_count());
    for (const Entry& entry : profile.entries) {
        const uint32_t name = profile.paths.name_id(entry.path);
        if (profile.threads[entry.thread].stream == none || is_hashed[name]) continue;
        is_hashed[name] = true;
        kernels.emplace(hash_of_kernel(profile.paths.name(entry.path)), entry.path);
    }
    std::map<uint64_t, Launcher> sums;
    for (const Entry& entry : profile.entries)
        for (const Figure& figure : entry.measure.figures) {
            const bool is_time = figure.group == kernel_time;
            if (!is_time && figure.group != kernel_calls) continue;
            const auto kernel = kernels.find(figure.name);
            if (kernel == kernels.end()) continue;
            const Launcher first{kernel->second, entry.path};
            Launcher& sum =
                sums.try_emplace(pair_key(first.kernel, first.path), first).first->second;
            (is_time ? sum.time : sum.calls) += figure.value;
        }
    std::vector<Launcher> launchers;
    for (const auto& sum : sums) launchers.push_back(sum.second);
    return launchers;
}

}  // namespace scopeline::detail
