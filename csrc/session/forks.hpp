// A fork stops every session in the child, and starts anew those that follow children.
#pragma once

namespace scopeline::detail {

// Called once.
void handle_forks();

}  // namespace scopeline::detail
