cmake_minimum_required(VERSION 3.20...4.0)
project(thread_pool LANGUAGES CXX)

find_package(scopeline CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE scopeline::scopeline Threads::Threads)
install(TARGETS engine)
