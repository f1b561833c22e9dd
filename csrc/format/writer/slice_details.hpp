// The details of operator calls, as the `args` of their slices in a saved file.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

class SliceDetails {
  public:
    explicit SliceDetails(const Profile& profile);

    // Appends `,"args":{...}` if the event is a call that was described.
    void append(std::string& out, const Event& event) const;

  private:
    const OperatorCall* call_of(const Event& event) const;

    const OperatorDetails& details_;
    // By thread and path, in order of start.
    std::unordered_map<uint64_t, std::vector<const OperatorCall*>> calls_;
};

}  // namespace scopeline::detail
