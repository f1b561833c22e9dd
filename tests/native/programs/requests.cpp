// A guard in each of many overlapping requests, with work handed to threads that come and go.
// An argument puts a "guard" around them all, or else a profiler that saves to that file.
#include <chrono>
#include <filesystem>
#include <future>
#include <scopeline/scopeline.hpp>
#include <string>
#include <thread>
#include <vector>

namespace {

void handle(int client, int number) {
    SCOPELINE_PERF_GUARD("request");
    SCOPELINE_TAG("id", std::to_string(client) + '-' + std::to_string(number));
    const scopeline::Parent parent = scopeline::here();
    std::async(std::launch::async, [&] {
        for (int tile = 0; tile < client; ++tile) {
            SCOPELINE_DYNAMIC_SCOPE_UNDER(parent, "tile" + std::to_string(client));
        }
    }).get();
    SCOPELINE_DYNAMIC_SCOPE("wait" + std::to_string(client));
    std::this_thread::sleep_for(std::chrono::milliseconds(client == 3 && number == 5 ? 400 : 1));
}

void serve() {
    std::vector<std::thread> clients;
    for (int client = 1; client <= 8; ++client)
        clients.emplace_back([client] {
            for (int number = 0; number < 50; ++number) handle(client, number);
        });
    for (std::thread& client : clients) client.join();
}

}  // namespace

int main(int count, char** arguments) {
    if (count == 1 || std::filesystem::is_directory(arguments[1])) return serve(), 0;
    if (std::string(arguments[1]) == "guard") {
        SCOPELINE_PERF_GUARD("server");
        return serve(), 0;
    }
    scopeline::Profiler profiler;
    serve();
    return profiler.stop().save(arguments[1]);
}
