// The labels of a single call.
#pragma once

#include <string>
#include <vector>

namespace scopeline::detail {

struct Tag {
    std::string name, value;
    bool is_literal = false;  // the value is JSON: a number, true, false or null
};
using Tags = std::vector<Tag>;

}  // namespace scopeline::detail
