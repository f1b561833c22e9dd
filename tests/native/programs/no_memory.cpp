// Runs each use of the C interface again and again, with each of its allocations failing in turn:
// that one alone, and all from that one on. Arguments: how far apart those are, and a folder.
#include <dirent.h>
#include <pthread.h>
#include <scopeline/scopeline.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <new>
#include <string>

#include "check.h"

namespace {

std::atomic<uint64_t> allocations{0}, first_failure{UINT64_MAX}, last_failure{0};
std::string folder, file;

void* allocate(size_t size, size_t alignment) {
    const uint64_t number = allocations++;
    void* memory = nullptr;
    const bool fails = first_failure <= number && number <= last_failure;
    if (!fails && posix_memalign(&memory, alignment, size) == 0) return memory;
    errno = ENOMEM;
    throw std::bad_alloc();
}

void call(const char* name, void (*inside)() = [] {}) {
    const scopeline_token token = scopeline_begin(name);
    inside();
    scopeline_end(token);
}

void work() {
    call("outer", [] {
        for (int turn = 0; turn < 3; ++turn) call("inner");
    });
}

void in_thread(void (*action)()) {
    pthread_t thread;
    const auto body = [](void* given) -> void* {
        return (*static_cast<void (**)()>(given))(), nullptr;
    };
    CHECK(pthread_create(&thread, nullptr, body, &action) == 0);
    pthread_join(thread, nullptr);
}

// Either the count is right, or the profile says why not. Reading it takes memory that is there.
void check_count(scopeline_profile* profile, const char* path, uint64_t calls) {
    const uint64_t first = first_failure.exchange(UINT64_MAX), count = allocations;
    const scopeline_row* row = scopeline_find_row(profile, path);
    if (!row || row->calls != calls) {
        CHECK(first < count);
        CHECK(!profile || std::strstr(scopeline_report(profile), "memory"));
    }
    CHECK(!row || row->open == 0);
    scopeline_profile_free(profile);
    allocations = count;
    first_failure = first;
}

void threads() {
    scopeline_profiler* profiler = scopeline_start(nullptr);
    work();
    in_thread(work);
    in_thread(work);
    scopeline_profile_free(scopeline_snapshot(profiler));
    check_count(scopeline_stop(profiler), "outer/inner", 9);
}

void resets() {
    scopeline_profiler* profiler = scopeline_start(nullptr);
    work();
    scopeline_reset(profiler);
    work();
    check_count(scopeline_stop(profiler), "outer/inner", 3);
}

void windows() {
    scopeline_profiler* outer = scopeline_start(nullptr);
    const scopeline_token token = scopeline_begin("straddles");
    work();
    scopeline_profiler* window = scopeline_start(nullptr);
    work();
    scopeline_reset(window);
    scopeline_end(token);
    work();
    check_count(scopeline_stop(window), "outer/inner", 3);
    check_count(scopeline_stop(outer), "straddles/outer/inner", 6);
}

void steps() {
    scopeline_options options = SCOPELINE_DEFAULT_OPTIONS;
    options.skip = 1;
    options.every = 2;
    scopeline_profiler* profiler = scopeline_start(&options);
    for (int step = 0; step < 5; ++step) work(), scopeline_step(profiler, 1);
    check_count(scopeline_stop(profiler), "outer/inner", 6);
}

void operators_and_results() {
    scopeline_options options = SCOPELINE_DEFAULT_OPTIONS;
    options.shapes = options.memory = 1;
    scopeline_profiler* profiler = scopeline_start(&options);
    for (const int64_t size : {1, 2}) {
        scopeline_operator* op = scopeline_operator_begin("decode", "a type with a long name");
        scopeline_operator_input(op, "x", "uint8", &size, 1, nullptr);
        scopeline_operator_output(op, "y", "uint8", &size, 1, "cuda:0");
        scopeline_operator_argument(op, "quality", "high");
        scopeline_operator_batch(op, 0, 1, 2, 1);
        scopeline_operator_sample(op, 1, 1, 2);
        scopeline_operator_end(op);
    }
    scopeline_profile* profile = scopeline_stop(profiler);
    size_t count;
    scopeline_memory_stats_free(scopeline_memory_stats(profile, &count));
    scopeline_row_at(profile, 0);
    scopeline_find_row(profile, "decode");
    CHECK(scopeline_report(profile));
    const int error = scopeline_save(profile, file.c_str());
    CHECK(error == 0 || error == ENOMEM);
    check_count(profile, "decode", 2);
}

void guards() {
    const scopeline_token token = scopeline_begin_cuda_guard("a guard with a long name", nullptr);
    work();
    scopeline_end(token);
}

void requests() {
    static scopeline_parent parent;
    scopeline_profiler* profiler = scopeline_start(nullptr);
    for (int turn = 0; turn < 2; ++turn)
        call("request", [] {
            scopeline_tag("a tag with a long name", "and a value that is long too");
            parent = scopeline_here();
            in_thread([] { scopeline_end(scopeline_begin_under(parent, "tile")); });
        });
    check_count(scopeline_stop(profiler), "request/tile", 2);
}

void checkpoints() {
    scopeline_options options = SCOPELINE_DEFAULT_OPTIONS;
    options.output = folder.c_str();
    options.interval = 1000;
    scopeline_profiler* profiler = scopeline_start(&options);
    work();
    check_count(scopeline_stop(profiler), "outer/inner", 3);
}

size_t open_files() {
    size_t count = 0;
    DIR* files = opendir("/proc/self/fd");
    while (readdir(files)) ++count;
    closedir(files);
    return count;
}

// Returns whether it got as far as the failure.
bool survives(void (*use)(), uint64_t first, uint64_t last) {
    const size_t files = open_files();
    allocations = 0;
    first_failure = first;
    last_failure = last;
    errno = EDOM;
    use();
    CHECK(errno == EDOM);
    first_failure = UINT64_MAX;
    const bool failed = allocations > first;
    CHECK(!scopeline_begin("nothing records"));
    CHECK(open_files() == files);
    return failed;
}

}  // namespace

void* operator new(size_t size) { return allocate(size, alignof(max_align_t)); }
void* operator new(size_t size, std::align_val_t at) {
    return allocate(size, std::max(size_t(at), alignof(max_align_t)));
}
void* operator new(size_t size, const std::nothrow_t&) noexcept { return malloc(size); }
void operator delete(void* memory) noexcept { free(memory); }
void operator delete(void* memory, size_t) noexcept { free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { free(memory); }

int main(int, char** arguments) {
    const uint64_t stride = std::stoul(arguments[1]);
    folder = arguments[2];
    file = folder + "/saved.json";
    for (auto use :
         {threads, resets, windows, steps, operators_and_results, guards, requests, checkpoints}) {
        uint64_t first = 0;
        while (survives(use, first, first) && survives(use, first, UINT64_MAX)) first += stride;
        CHECK(first > 20);
    }
}
