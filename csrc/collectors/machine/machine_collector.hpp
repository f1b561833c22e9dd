// What is known of the machine, such as its peaks and how much memory it has left.
#pragma once

#include "profile/figures.hpp"

namespace scopeline::detail {

// For every session from now on. It replaces an earlier figure with the same key.
void note_machine(const Figure& figure);

}  // namespace scopeline::detail
