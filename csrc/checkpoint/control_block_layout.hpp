// The layout of a family's memory.
#pragma once

#include <pthread.h>

#include <cerrno>

#include "checkpoint/control_block.hpp"

namespace scopeline::detail {

struct Family::Seat {
    pthread_mutex_t held;  // robust, so the kernel frees it at a death or an exec
    std::atomic<uint32_t> answered;
    std::atomic<int> pid;
    std::atomic<bool> is_silent;  // it has let the parent wait in vain
    std::atomic<bool> is_saved;   // its file is no older than its backup
    std::atomic<uint64_t> kin;
    std::atomic<uint64_t> backup;  // a version above a size, which is 0 if there is none

    bool try_to_take() {
        const int status = pthread_mutex_trylock(&held);
        if (status == EOWNERDEAD) pthread_mutex_consistent(&held);
        return status == 0 || status == EOWNERDEAD;
    }
};

struct Family::Board {
    FamilySettings settings;
    int pid, descriptor;
    Bell bell;
    std::atomic<uint32_t> turn, resets, collected, flushes, seats_used, files;
    std::atomic<bool> paused, ended;
    Seat seats[1024];
};

}  // namespace scopeline::detail
