#include "cuda/activity.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

#include "base/limits.hpp"
#include "os/fork.hpp"
#include "os/libraries.hpp"

namespace scopeline::detail::cupti {
namespace {

// CUPTI 13.0 never reuses a device's buffers once graphs are replayed, and would take 800 MB.
constexpr size_t most_device_buffers = 32;

Library functions;
void* subscriber = nullptr;

// CUPTI may ask for a buffer or return one at any time, so none is ever freed.
class BufferPool {
  public:
    using Filled = std::pair<uint8_t*, size_t>;

    // Null makes CUPTI drop records, and count them.
    uint8_t* lend() {
        const std::lock_guard lock(mutex_);
        for (Buffer& buffer : buffers_) {
            if (buffer.state != State::free) continue;
            if (!buffer.bytes)
                buffer.bytes = static_cast<uint8_t*>(std::calloc(limits::activity_buffer_bytes, 1));
            if (buffer.bytes) buffer.state = State::lent;
            return buffer.bytes;
        }
        return nullptr;
    }

    // One that another profiler has lent is none of ours.
    void take_back(uint8_t* bytes, size_t valid) {
        const std::lock_guard lock(mutex_);
        for (Buffer& buffer : buffers_)
            if (buffer.bytes == bytes && buffer.state == State::lent)
                buffer = {bytes, State::filled, std::min(valid, limits::activity_buffer_bytes),
                          ++turns_};
    }

    // The oldest, or null.
    Filled next_filled() {
        const std::lock_guard lock(mutex_);
        const Buffer* oldest = nullptr;
        for (const Buffer& buffer : buffers_)
            if (buffer.state == State::filled && (!oldest || buffer.turn < oldest->turn))
                oldest = &buffer;
        return oldest ? Filled{oldest->bytes, oldest->valid} : Filled{};
    }

    // Here, so that CUPTI need not clear it on the program's thread.
    void recycle(uint8_t* bytes) {
        std::memset(bytes, 0, limits::activity_buffer_bytes);
        const std::lock_guard lock(mutex_);
        for (Buffer& buffer : buffers_)
            if (buffer.bytes == bytes) buffer.state = State::free;
    }

  private:
    enum class State { free, lent, filled };

    struct Buffer {
        uint8_t* bytes = nullptr;
        State state = State::free;
        size_t valid = 0;
        uint64_t turn = 0;
    };

    std::mutex mutex_;
    std::array<Buffer, limits::activity_buffers> buffers_;
    uint64_t turns_ = 0;
};

BufferPool buffer_pool;

SCOPELINE_AT_LOAD ResetAfterFork forget_buffers({[] { new (&buffer_pool) BufferPool; }});

void on_request(uint8_t** buffer, size_t* size, size_t* most_records) {
    *buffer = buffer_pool.lend();
    *size = *buffer ? limits::activity_buffer_bytes : 0;
    *most_records = 0;
}

void on_completion(void*, uint32_t, uint8_t* buffer, size_t, size_t valid) {
    buffer_pool.take_back(buffer, valid);
}

// A second copy in the process would collide with the first one's subscriber.
std::string find_functions() {
    void* found = nullptr;
    for (const auto open : {loaded_library, load_library})
        for (const char* name : {"libcupti.so.13", "libcupti.so.12"})
            if (!found) found = open(name);
    if (!found) return "libcupti.so.13 or .12 is neither loaded nor on the library path";
    Library resolved;
#define SCOPELINE_RESOLVE_CUPTI(name, ...)                                     \
    if (!(resolved.name = function_in<decltype(resolved.name)>(found, #name))) \
        return "the loaded CUPTI has no " #name;
    SCOPELINE_CUPTI_FUNCTIONS(SCOPELINE_RESOLVE_CUPTI)
    uint32_t version = 0;
    if (resolved.cuptiGetVersion(&version) != success)
        return "CUPTI does not work with this driver";
    if (version >= first_unknown_version)
        return "CUPTI " + std::to_string(version) + " is newer than this release knows";
    functions = resolved;
    return "";
}

template <class Value>
Result set_attribute(int attribute, Value value) {
    size_t size = sizeof value;
    return functions.cuptiActivitySetAttribute(attribute, &size, &value);
}

Result enable_all() {
    set_attribute(device_pool_limit, most_device_buffers);
    set_attribute(buffers_are_zeroed, uint8_t{1});
    Result result = functions.cuptiActivityRegisterCallbacks(on_request, on_completion);
    // An older release refuses the functions that it does not know.
    const auto enable = [](const auto& ids) {
        for (uint32_t id : ids) functions.cuptiEnableCallback(1, subscriber, driver_domain, id);
    };
    enable(kernel_launches), enable(copies), enable(memsets);
    enable(synchronisations), enable(capture_starts);
    for (uint32_t id : {node_created, node_cloned})
        functions.cuptiEnableCallback(1, subscriber, resource_domain, id);
    for (const Layout& layout : layouts)
        if (result == success) result = functions.cuptiActivityEnable(layout.kind);
    return result;
}

template <class Value>
Value field_at(const uint8_t* record, size_t offset) {
    Value value;
    std::memcpy(&value, record + offset, sizeof value);
    return value;
}

// As torch.profiler names the usual ones.
const char* name_of_copy(const uint8_t* record) {
    constexpr uint8_t to_device = 1, to_host = 2, within_device = 8, between_devices = 10;
    constexpr uint8_t pageable = 1, pinned = 2;
    const uint8_t source = record[source_memory_at], target = record[target_memory_at];
    switch (record[direction_at]) {
        case to_device:
            return source == pageable ? "Memcpy HtoD (Pageable -> Device)"
                   : source == pinned ? "Memcpy HtoD (Pinned -> Device)"
                                      : "Memcpy HtoD";
        case to_host:
            return target == pageable ? "Memcpy DtoH (Device -> Pageable)"
                   : target == pinned ? "Memcpy DtoH (Device -> Pinned)"
                                      : "Memcpy DtoH";
        case within_device:
            return "Memcpy DtoD (Device -> Device)";
        case between_devices:
            return "Memcpy PtoP (Device -> Device)";
    }
    return "Memcpy";
}

void decode(const uint8_t* record, std::vector<Activity>& activities) {
    const int kind = field_at<int>(record, 0);
    for (const Layout& layout : layouts) {
        if (layout.kind != kind) continue;
        const char* name = kind == kernel.kind   ? field_at<const char*>(record, kernel_name_at)
                           : kind == memset.kind ? "Memset (Device)"
                                                 : name_of_copy(record);
        activities.push_back({name ? name : "(unnamed)", field_at<uint64_t>(record, start_at),
                              field_at<uint64_t>(record, end_at),
                              field_at<uint64_t>(record, layout.node),
                              field_at<uint32_t>(record, layout.device),
                              field_at<uint32_t>(record, layout.device + 4),
                              field_at<uint32_t>(record, layout.device + 8),
                              field_at<uint32_t>(record, layout.correlation)});
        return;
    }
}

}  // namespace

std::string subscribe(Callback callback) {
    if (!functions.cuptiSubscribe)
        if (std::string reason = find_functions(); !reason.empty()) return reason;
    Result result = functions.cuptiSubscribe(&subscriber, callback, nullptr);
    if (result == other_subscriber)
        return "another profiler, such as torch.profiler or Nsight, holds CUPTI";
    if (result == success && (result = enable_all()) != success) unsubscribe();
    return result == success ? "" : "CUPTI reported error " + std::to_string(result);
}

// Unsubscribing also disables the callbacks.
void unsubscribe() {
    for (const Layout& layout : layouts) functions.cuptiActivityDisable(layout.kind);
    flush(true);
    set_attribute(buffers_are_zeroed, uint8_t{0});  // the next profiler makes no such promise
    functions.cuptiUnsubscribe(std::exchange(subscriber, nullptr));
}

const Library& library() { return functions; }

void flush(bool is_forced) { functions.cuptiActivityFlushAll(is_forced ? forced : 0); }

uint64_t read_buffers(const std::function<void(const std::vector<Activity>&)>& take) {
    std::vector<Activity> activities;
    for (size_t count = 0; count < limits::activity_buffers; ++count) {
        const auto [bytes, valid] = buffer_pool.next_filled();
        if (!bytes) break;
        const auto recycle = [](uint8_t* buffer) { buffer_pool.recycle(buffer); };
        const std::unique_ptr<uint8_t, decltype(recycle)> in_hand(bytes, recycle);
        activities.clear();
        for (uint8_t* record = nullptr;
             functions.cuptiActivityGetNextRecord(bytes, valid, &record) == success;)
            decode(record, activities);
        take(activities);
    }
    size_t dropped = 0;
    functions.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
    return dropped;
}

bool has_full_buffers() { return buffer_pool.next_filled().first; }

}  // namespace scopeline::detail::cupti
