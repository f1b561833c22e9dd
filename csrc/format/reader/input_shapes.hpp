// The inputs that torch.profiler notes with record_shapes=True.
#pragma once

#include "format/reader/interner.hpp"
#include "format/reader/joiner.hpp"
#include "format/reader/raw_event.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

// Each distinct spelling is kept once, and decoded only at the end.
class InputShapes {
  public:
    // `none` if it has none.
    uint32_t number_of(const RawEvent& event);
    // Nothing for those past the cap.
    std::optional<Description> description_of(uint32_t shape, const std::string& device) const;

  private:
    Interner spellings_;
    Joiner joiner_;
};

// By the numbers of a name and a shape.
using TimesByShape = std::unordered_map<uint64_t, ShapeEntry>;

// An operator goes by its name alone, as a path with no parent.
void add_input_shapes(Profile& profile, const TimesByShape& times,
                      const std::vector<std::string>& names, const InputShapes& shapes,
                      const std::string& device);

}  // namespace scopeline::detail
