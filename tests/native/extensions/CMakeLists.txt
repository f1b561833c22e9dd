cmake_minimum_required(VERSION 3.20...4.0)
project(extensions LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(scopeline CONFIG REQUIRED)

nanobind_add_module(nanobind_kernels FREE_THREADED nanobind_kernels.cpp)
target_link_libraries(nanobind_kernels PRIVATE scopeline::scopeline)
install(TARGETS nanobind_kernels DESTINATION engine)
