#include <scopeline/scopeline.hpp>
#include <vector>

#include "check.h"

namespace {

void decode(const std::vector<int64_t>& dims, size_t largest) {
    scopeline::Operator op("decode", "ImageDecoder");
    if (!op) return;
    op.input("jpegs", "uint8", {2, -1});
    op.argument("quality", "high");
    op.output("images", "float16", dims, "cuda:0");
    op.sample(0, 10, 16);
    op.sample(0, largest, 128);
    op.batch(2, 21, 70, 3);
}

void check_null_pointers() {
    size_t count = 1;
    CHECK(!scopeline_operator_begin(nullptr, nullptr) && !scopeline_memory_stats(nullptr, &count));
    CHECK(count == 0);
    scopeline_operator* op = scopeline_operator_begin("bare", nullptr);
    scopeline_operator* const both[] = {op, nullptr};
    for (scopeline_operator* one : both) {
        scopeline_operator_input(one, nullptr, nullptr, nullptr, 3, nullptr);
        scopeline_operator_argument(one, nullptr, nullptr);
        scopeline_operator_batch(one, SIZE_MAX, 1, 1, 0);
        scopeline_operator_end(one);
    }
    scopeline_memory_stats_free(nullptr);
}

}  // namespace

int main(int, char** arguments) {
    decode({}, 1);
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.shapes = options.memory = 1;
    scopeline::Profiler profiler(options);
    {
        SCOPELINE_SCOPE("pipeline");
        decode({2, 8}, 100);
        decode({2, 4}, 50);
        check_null_pointers();
    }
    scopeline::Profile profile = profiler.stop();
    CHECK(profile.save(arguments[1]) == 0);
    const scopeline::MemoryStats stats = profile.memory_stats();
    profile = scopeline::Profile();
    for (const scopeline_memory& one : stats)
        for (size_t at = 0; at < one.outputs; ++at)
            printf("%s %ld %ld %ld %ld\n", one.key, one.real_memory_size[at],
                   one.reserved_memory_size[at], one.max_real_memory_size[at],
                   one.max_reserved_memory_size[at]);
}
