// Puts the profiles of a job's processes on one clock, and says what is known of that clock.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// A key of Profile.dropped: the processes that had not stopped.
constexpr const char* incomplete_key = "incomplete";

// How much later than the first each profile began. Nothing unless they belong to one job.
std::optional<std::vector<int64_t>> start_offsets(const std::vector<Profile>& profiles);

// For a merge. `runs` is how many the whole had before this part.
void append_processes(Profile& whole, Profile& part, int64_t shift, uint32_t runs);

// Children work within their parent's time, so they join its run and add nothing to the wall.
void join_children(Profile& whole);

// For the profile of one rank. The host's clock is `offset` ahead of the job's, within `error`.
Profile as_rank(Profile profile, uint32_t rank, uint32_t world_size, int64_t offset, int64_t error);

struct Alignment {
    size_t hosts = 0;              // 0 for imported traces, which do not say
    std::optional<int64_t> error;  // between any two processes, at most
};

Alignment alignment_of(const Profile& profile);
std::string alignment_note(const Profile& profile);

std::string title_of(const Process& process);
std::optional<std::string> incomplete_warning(const Profile& profile);

}  // namespace scopeline::detail
