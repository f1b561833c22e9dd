// How far the process has come, in its loop and among collectives: what a hang is told by.
// All of it holds for later sessions too, since every rank has to count from the same point.
#pragma once

#include "profile/process.hpp"

namespace scopeline::detail {

// Returns a number for the calls below, or `none` past the cap.
uint32_t note_group(const std::string& name, const std::vector<int64_t>& ranks);
// Returns its number in the group, from 1.
uint64_t note_collective(uint32_t group, const std::string& operation);
// The main thread waits for that one, or for none if it is 0.
void note_awaited(uint32_t group, uint64_t number);

void note_loops(std::vector<StepLoop> loops);

}  // namespace scopeline::detail
