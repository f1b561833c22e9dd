#pragma once
#include <stdint.h>
extern "C" __attribute__((visibility("default"))) uint64_t scopeline_private_recording;
