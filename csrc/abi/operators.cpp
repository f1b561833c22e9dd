// The C functions that time and describe operators.
#include <cstring>

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "collectors/operators/described_call.hpp"
#include "profile/roles.hpp"
#include "profile/spans.hpp"
#include "scopeline/scopeline.h"
#include "session/scopes.hpp"

using namespace scopeline::detail;

struct scopeline_operator {
    Owner token = 0;
    DescribedCall call;  // has no node unless a session wants the details
    Description description;
    std::vector<OutputSizes> sizes;
};

namespace {

scopeline_operator* begin_operator(const char* name, const char* type, Target&& target) {
    if (!SCOPELINE_DETAIL_RECORDING() || !name || !*name) return nullptr;
    return error_boundary([&] {
        auto op = std::make_unique<scopeline_operator>();
        const std::string category = std::string(roles::function) + ',' + (type ? type : "");
        op->token = begin_native_with(name_from(name, Language::native, category),
                                      std::move(target), false);
        if (scopeline_private_thread->describes) op->call = begin_described(op->token);
        return op.release();
    });
}

std::string text_of(const char* text, const char* otherwise = "") {
    return text ? as_text({text, strnlen(text, limits::described_bytes)}) : otherwise;
}

int64_t bytes_of(size_t count) { return int64_t(std::min<size_t>(count, longest_time)); }

void add_array(std::vector<ArrayInfo>& arrays, const char* name, const char* dtype,
               const int64_t* dims, size_t rank, const char* device) {
    if (arrays.size() >= limits::described_items) return;
    error_boundary([&] {
        ArrayInfo array{text_of(name), text_of(dtype), text_of(device, "cpu"), {}};
        for (size_t at = 0; dims && at < std::min(rank, limits::described_dims); ++at)
            array.dims.push_back(std::clamp<int64_t>(dims[at], -1, longest_time));
        arrays.push_back(std::move(array));
    });
}

template <class Change>
void change_sizes(scopeline_operator* op, size_t output, Change change) {
    if (!scopeline_operator_is_described(op) || output >= limits::described_items) return;
    error_boundary([&] {
        op->sizes.resize(std::max(op->sizes.size(), output + 1));
        change(op->sizes[output]);
    });
}

}  // namespace

scopeline_operator* scopeline_operator_begin(const char* name, const char* type) {
    return begin_operator(name, type, {});
}

scopeline_operator* scopeline_operator_begin_cuda(const char* name, const char* type,
                                                  void* stream) {
    return begin_operator(name, type, {Device::cuda, Target::Source::given, {stream}});
}

int scopeline_operator_is_described(const scopeline_operator* op) {
    return op && op->call.place.node;
}

void scopeline_operator_input(scopeline_operator* op, const char* name, const char* dtype,
                              const int64_t* dims, size_t rank, const char* device) {
    if (scopeline_operator_is_described(op))
        add_array(op->description.inputs, name, dtype, dims, rank, device);
}

void scopeline_operator_output(scopeline_operator* op, const char* name, const char* dtype,
                               const int64_t* dims, size_t rank, const char* device) {
    if (scopeline_operator_is_described(op))
        add_array(op->description.outputs, name, dtype, dims, rank, device);
}

void scopeline_operator_argument(scopeline_operator* op, const char* name, const char* value) {
    if (scopeline_operator_is_described(op) &&
        op->description.arguments.size() < limits::described_items)
        error_boundary(
            [&] { op->description.arguments.push_back({text_of(name), text_of(value)}); });
}

void scopeline_operator_batch(scopeline_operator* op, size_t output, size_t used, size_t reserved,
                              size_t samples) {
    change_sizes(op, output, [&](OutputSizes& sizes) {
        sizes = OutputSizes::of_batch(bytes_of(used), bytes_of(reserved), bytes_of(samples));
    });
}

void scopeline_operator_sample(scopeline_operator* op, size_t output, size_t used,
                               size_t reserved) {
    change_sizes(op, output,
                 [&](OutputSizes& sizes) { sizes.add_sample(bytes_of(used), bytes_of(reserved)); });
}

void scopeline_operator_end(scopeline_operator* op) {
    if (!op) return;
    error_boundary([&] {
        const std::unique_ptr<scopeline_operator> owned(op);
        const auto share = [&] { return share_description(std::move(op->description)); };
        const DescriptionRef description = op->call.place.node ? error_boundary(share) : nullptr;
        if (!description) return end_native(op->token);
        end_described(op->call, description->inputs_key);
        end_native_slowly(op->token, op->call.end);
        note_described(op->call, description, op->sizes);
    });
}
