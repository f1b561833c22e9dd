#include "cuda/open_pair.hpp"

#include "cuda/context.hpp"
#include "cuda/poller.hpp"
#include "cuda/thread_state.hpp"

namespace scopeline::detail::cuda {
namespace {

constexpr uintptr_t legacy_stream = 1, per_thread_stream = 2;

// A record during a capture would become part of the graph, or break it. Streams join captures at
// any time, so the answer is never cached.
Skip check_not_capturing(StreamHandle stream) {
    int status = 0;
    const Result result = driver().cuStreamIsCapturing(stream, &status);
    return result != success ? classify(result) : status != 0 ? Skip::capture : Skip::no;
}

// Never device 0 by default, and never a new context.
ContextHandle context_of_default_stream(int device, ContextHandle current, Result& failure) {
    int current_device = device;
    if (current && device >= 0 && (failure = driver().cuCtxGetDevice(&current_device)) != success)
        return nullptr;
    return current && current_device == device ? current : primary_context(device, failure);
}

// Up to CUDA 12.9 the first call refuses a green context's stream. Later it answers as the rest do.
Result find_context_of(StreamHandle stream, ContextHandle& context) {
    const Driver& calls = driver();
    Result result = calls.cuStreamGetCtx(stream, &context);
    if (result != not_supported || !calls.cuStreamGetCtx_v2 || !calls.cuCtxFromGreenCtx)
        return result;
    GreenContextHandle green = nullptr;
    result = calls.cuStreamGetCtx_v2(stream, &context, &green);
    return result == success && green ? calls.cuCtxFromGreenCtx(&context, green) : result;
}

Skip no_context(Result failure) {
    if (failure != success) return classify(failure);
    note_unavailable("the thread had no CUDA context");
    return Skip::unavailable;
}

Skip record_end(Pair& pair) {
    Context& context = *pair.context;
    ContextHandle current;
    if (!attach(current)) return Skip::unavailable;
    if (const Skip skip = context.check_alive(); skip != Skip::no) return skip;
    const BoundContext bound(context.handle, current);
    if (bound.result != success) return context.note_failure(bound.result);
    if (const Skip skip = check_not_capturing(pair.stream.handle); skip != Skip::no) return skip;

    const Result result = driver().cuEventRecord(pair.end, pair.stream.handle);
    pair.recorded = result == success ? Pair::Recorded::both : Pair::Recorded::failed;
    return result == success ? Skip::no : context.note_failure(result);
}

}  // namespace

OpenPair::~OpenPair() {
    if (pair_) pair_->context->hand_in(pair_);
}

Skip OpenPair::begin(StreamChoice choice, uint64_t thread) {
    ContextHandle current, handle = nullptr;
    if (!attach(current)) return Skip::unavailable;
    const auto number = reinterpret_cast<uintptr_t>(choice.handle);
    const auto stream =
        static_cast<StreamHandle>(number == legacy_stream ? nullptr : choice.handle);
    const bool is_default = number <= per_thread_stream;

    // Where it can be, this is the first thing asked of a stream.
    const bool asked = !is_default && current;
    if (const Skip skip = asked ? check_not_capturing(stream) : Skip::no; skip != Skip::no)
        return skip;
    Result failure = success;
    if (is_default)
        handle = context_of_default_stream(choice.device, current, failure);
    else
        failure = find_context_of(stream, handle);
    if (failure != success || !handle) return no_context(failure);

    const BoundContext bound(handle, current);
    if (bound.result != success) return classify(bound.result);
    Context* context = Context::of_current(handle, failure);
    if (!context) return classify(failure);
    Skip skip = context->unusable();
    if (skip == Skip::no && !asked) skip = check_not_capturing(stream);
    if (skip != Skip::no || !(pair_ = context->take_pair(skip))) return skip;
    keep_polling();

    pair_->stream = {stream, number == per_thread_stream ? thread : 0};
    pair_->parent = nullptr;
    pair_->recorded = Pair::Recorded::start_only;
    if ((failure = driver().cuEventRecord(pair_->start, stream)) == success) return Skip::no;
    pair_->recorded = Pair::Recorded::failed;
    skip = context->note_failure(failure);
    context->hand_in(std::exchange(pair_, nullptr));
    return skip;
}

bool OpenPair::nest_in(const OpenPair& outer) {
    const bool same = outer.pair_ && outer.pair_->context == pair_->context &&
                      outer.pair_->stream == pair_->stream;
    if (same) pair_->parent = outer.pair_;
    return same;
}

Skip OpenPair::end(Subject&& subject) {
    const Skip skip = record_end(*pair_);
    if (skip == Skip::no) pair_->subject = std::move(subject);
    Pair* pair = std::exchange(pair_, nullptr);
    pair->context->hand_in(pair);
    keep_polling();
    return skip;
}

}  // namespace scopeline::detail::cuda
