#include "checkpoint/control_block.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/error_boundary.hpp"
#include "base/text.hpp"
#include "build_id.hpp"
#include "checkpoint/control_block_layout.hpp"
#include "os/atomic_file.hpp"
#include "os/proc.hpp"
#include "os/termination.hpp"

namespace scopeline::detail {

using namespace std::chrono_literals;

namespace {

constexpr auto time_to_switch = 1s, time_to_write = 10s;
// So that a job with a few children keeps all their events.
constexpr uint32_t files_before_inheriting = 4;

// Not on the heap, since a destructor needs them.
using ShortText = std::array<char, 64>;

// With the build, since only the same one has the same layout.
ShortText memory_name(const char* id, const char* before = "", const char* after = "") {
    ShortText name;
    std::snprintf(name.data(), name.size(), "%.7sscopeline-%.8s-%.16s%.10s", before,
                  SCOPELINE_BUILD_ID, id, after);
    return name;
}

ShortText descriptor_path(int pid, int descriptor) {
    ShortText path;
    std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", pid, descriptor);
    return path;
}

// Process ids and descriptors are reused.
bool leads_to(const ShortText& path, const char* id) {
    ShortText target{};
    return readlink(path.data(), target.data(), target.size() - 1) > 0 &&
           std::strcmp(target.data(), memory_name(id, "/memfd:", " (deleted)").data()) == 0;
}

// -1 if that process no longer holds this memory there.
int open_memory_at(int pid, int number, const char* id) {
    const ShortText path = descriptor_path(pid, number);
    const int descriptor =
        leads_to(path, id) ? above_standard_streams(open(path.data(), O_RDWR | O_CLOEXEC)) : -1;
    if (descriptor < 0 || leads_to(descriptor_path(getpid(), descriptor), id)) return descriptor;
    close(descriptor);
    return -1;
}

bool is_suspended(int pid) {
    return error_boundary([&] {
        const auto status = ProcessStatus::of(pid);
        return status && status->is_suspended();
    });
}

int new_descriptor(const char* id) {
    // Past that limit, sizing the memory would raise SIGXFSZ.
    if (rlimit size; getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur < sizeof(Family::Board))
        return errno = EFBIG, -1;
    return above_standard_streams(memfd_create(memory_name(id).data(), MFD_CLOEXEC));
}

Family::Board* map_board(int descriptor) {
    void* memory =
        mmap(nullptr, sizeof(Family::Board), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return memory == MAP_FAILED ? nullptr : static_cast<Family::Board*>(memory);
}

}  // namespace

void ring(Bell& bell) {
    ++bell;
    syscall(SYS_futex, &bell, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void sleep_on(Bell& bell, uint32_t heard, Deadline deadline) {
    const int64_t left = std::chrono::nanoseconds(deadline - Deadline::clock::now()).count();
    const timespec limit{left / 1'000'000'000, left % 1'000'000'000};
    if (left > 0) syscall(SYS_futex, &bell, FUTEX_WAIT, heard, &limit, nullptr, 0);
}

std::shared_ptr<Family> Family::found(const FamilySettings& settings) {
    auto family = std::make_shared<Family>();
    const int descriptor = new_descriptor(settings.id);
    Board* board = family->board_ = descriptor >= 0 && ftruncate(descriptor, sizeof(Board)) == 0
                                        ? map_board(descriptor)
                                        : nullptr;
    if (!board) {
        const int error = errno;
        if (descriptor >= 0) close(descriptor);
        throw std::system_error(error, std::generic_category());
    }
    board->settings = settings;
    board->pid = getpid();
    board->descriptor = descriptor;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    for (Seat& seat : board->seats) pthread_mutex_init(&seat.held, &attributes);
    pthread_mutexattr_destroy(&attributes);
    family->descriptor_ = descriptor;
    return family;
}

std::shared_ptr<Family> Family::join(const std::string& ticket) {
    int pid, number;
    char id[sizeof FamilySettings::id];
    if (std::sscanf(ticket.c_str(), "%9d:%9d:%16s", &pid, &number, id) != 3) return nullptr;
    auto family = std::make_shared<Family>();
    const int descriptor = open_memory_at(pid, number, id);
    if (descriptor < 0) return nullptr;
    family->board_ = map_board(descriptor);
    close(descriptor);
    return family->board_ && !family->board_->ended ? family : nullptr;
}

Family::~Family() {
    if (!board_) return;
    close_descriptor();
    if (!is_terminating()) munmap(board_, sizeof(Board));  // or else the handler may ring its bell
}

// The program may have closed it, and opened something else.
void Family::close_descriptor() {
    const int descriptor = descriptor_.exchange(-1);
    if (descriptor >= 0 && leads_to(descriptor_path(getpid(), descriptor), board_->settings.id))
        close(descriptor);
}

int Family::open_memory() const {
    // A fork has a descriptor of its own, which outlasts the founder's.
    const int own = open_memory_at(getpid(), board_->descriptor, board_->settings.id);
    return own >= 0 ? own : open_memory_at(board_->pid, board_->descriptor, board_->settings.id);
}

const FamilySettings& Family::settings() const { return board_->settings; }

std::string Family::ticket() const {
    return formatted("%d:%d:%s", board_->pid, board_->descriptor, board_->settings.id);
}

Bell& Family::bell() const { return board_->bell; }

void Family::set_paused(bool paused) {
    if (board_->paused.exchange(paused) != paused) await_answers(time_to_switch);
}

void Family::reset() {
    const uint32_t resets = ++board_->resets;
    await_answers(time_to_write);
    board_->collected = resets;
}

void Family::flush() {
    ++board_->flushes;
    await_answers(time_to_write);
}

void Family::end() {
    board_->ended = true;
    await_answers(time_to_write);
}

void Family::rouse() { await_answers(time_to_switch); }

bool Family::has_had_children() const { return board_->seats_used > 0; }

void Family::await_answers(std::chrono::milliseconds limit) {
    const uint32_t turn = ++board_->turn, seats = board_->seats_used;
    if (seats == 0) return;
    ring(board_->bell);
    const Deadline start = Deadline::clock::now();
    for (Seat* seat = board_->seats; seat != board_->seats + seats; ++seat) {
        // A switch comes with every few steps, so one child may hold up only the first.
        if (seat->is_silent && limit == time_to_switch) continue;
        while (int32_t(seat->answered - turn) < 0) {
            if (seat->try_to_take()) {
                leave(seat);
                break;
            }
            const auto waited = Deadline::clock::now() - start;
            if (waited >= limit || (waited >= limit / 50 && is_suspended(seat->pid))) {
                seat->is_silent = true;
                break;
            }
            std::this_thread::sleep_for(waited < limit / 50 ? 50us : 1000us);
        }
    }
}

// The turn first: what follows is then at least as new.
Orders Family::orders() const {
    return {board_->turn,   board_->resets, board_->flushes,
            board_->paused, board_->ended,  board_->collected};
}

Family::Seat* Family::take_seat(uint64_t kin, bool& inherits) {
    const auto first_free = [&](auto suits) -> Seat* {
        for (Seat& seat : board_->seats) {
            if (!suits(seat) || !seat.try_to_take()) continue;
            if (suits(seat)) return &seat;
            leave(&seat);
        }
        return nullptr;
    };
    Seat* seat = board_->files < files_before_inheriting
                     ? nullptr
                     : first_free([&](Seat& one) { return one.kin == kin; });
    inherits = seat;
    if (!seat) seat = first_free([](Seat& one) { return uint32_t(one.backup) == 0; });
    if (!seat) seat = first_free([](Seat&) { return true; });
    if (!seat) return nullptr;

    seat->pid = getpid();
    seat->is_silent = false;
    const auto count = uint32_t(seat - board_->seats + 1);
    for (uint32_t used = 0;
         used < count && !board_->seats_used.compare_exchange_weak(used, count);) {
    }
    return seat;
}

uint32_t Family::next_file_number() { return board_->files++; }

void Family::answer(Seat* seat, const Orders& obeyed) {
    if (!seat) return;
    seat->answered = obeyed.turn;
    seat->is_silent = false;
}

void Family::leave(Seat* seat) {
    if (seat) pthread_mutex_unlock(&seat->held);
}

}  // namespace scopeline::detail
