#include "world.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace stand_in {

std::atomic<bool> cheap_mode{false};

World::World() {
    constexpr Nanoseconds kDay = 86'400'000'000'000;
    for (int ordinal = 0; ordinal < kMaxDevices; ++ordinal) {
        Device& device = devices[ordinal];
        device.clock.reading_at_origin = (ordinal + 1) * kDay;
        device.primary = new Context;
        device.primary->device = ordinal;
        device.primary->primary = true;
        contexts.insert(device.primary);
    }
}

World& world() {
    // Leaked, so that calls made after static destruction can be logged.
    static World* const instance = new World;
    return *instance;
}

Thread& this_thread() {
    static std::atomic<std::uint64_t> last_serial{0};
    thread_local Thread thread{};
    if (!thread.serial) thread.serial = ++last_serial;
    return thread;
}

void log_violation(const char* kind, const char* function) {
    const std::string line = std::string(kind) + ' ' + function + '\n';
    world().violations += line;
    const char* path = std::getenv("STAND_IN_VIOLATIONS");
    if (!path) return;
    std::FILE* file = std::fopen(path, "a");
    // A violation that cannot be written must not pass for a clean run.
    if (!file) std::abort();
    std::fputs(line.c_str(), file);
    std::fclose(file);
}

void fault_every_context(Result fault) {
    for (Context* context : world().contexts) {
        if (context->alive && !context->fault) context->fault = fault;
    }
}

Stream& create_stream(Context& context, bool blocking) {
    auto& streams = world().streams;
    // Reuses an address whenever it can, to catch tables keyed by handle.
    const auto dead =
        std::find_if(streams.begin(), streams.end(), [](Stream* old) { return !old->alive; });
    Stream& stream = dead != streams.end() ? **dead : **streams.insert(new Stream).first;
    stream = Stream{};
    stream.context = &context;
    stream.blocking = blocking;
    stream.id = ++world().last_id;
    stream.queue = std::make_shared<Queue>();
    stream.queue->clock = &world().devices[context.device].clock;
    return stream;
}

void destroy_event(Event& event) {
    event.alive = false;
    event.marker.reset();
    if (event.made_by_profiler) --world().live_events;
}

}  // namespace stand_in
