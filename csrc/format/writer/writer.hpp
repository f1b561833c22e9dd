// A profile as a Chrome trace with one more key, a chunk at a time.
#pragma once

#include <string>
#include <string_view>

#include "format/writer/lanes.hpp"
#include "format/writer/slice_details.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {

class ProfileWriter {
  public:
    explicit ProfileWriter(const Profile& profile) : profile_(profile) {}

    // Valid until the next call, and empty at the end.
    std::string_view next();

  private:
    void begin();
    void begin_event();
    uint32_t process_id(uint32_t run, uint32_t rank, const std::string& name);
    void name_lane(uint32_t lane);
    void mark_slow_steps();
    void append_slice(const Event& event, uint32_t lane);
    void append_sample();

    const Profile& profile_;
    std::string out_;
    std::vector<Event> events_;
    std::optional<EventCategories> categories_;
    std::optional<SliceDetails> details_;
    LanePlan plan_;
    int64_t shift_ = 0;
    std::map<std::tuple<uint32_t, uint32_t, std::string>, uint32_t> process_ids_;
    std::vector<uint32_t> lane_processes_;
    std::unordered_map<uint64_t, std::string> openings_;  // by lane and path: all before `ts`
    size_t next_event_ = 0, next_counter_ = 0, next_sample_ = 0;
    bool any_event_ = false;
    bool ended_ = false;
};

// For checkpoints, and for C and C++ programs.
// Replaces the file once the new one is whole. Returns 0 or an errno value.
int save_profile(const Profile& profile, const char* path);

}  // namespace scopeline::detail
