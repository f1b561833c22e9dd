cmake_minimum_required(VERSION 3.20...4.0)
project(engine LANGUAGES CXX)

option(WITH_PROFILER "Keep the scopes, in C++ and in Python" ON)
find_package(scopeline CONFIG REQUIRED)

add_library(kernels MODULE kernels.cpp)
target_link_libraries(kernels PRIVATE scopeline::scopeline)
install(TARGETS kernels DESTINATION engine)

if(WITH_PROFILER)
  install(DIRECTORY engine DESTINATION . PATTERN __pycache__ EXCLUDE)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(stripped "${PROJECT_BINARY_DIR}/stripped/engine")
  add_custom_target(strip_python ALL
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${stripped}"
    COMMAND Python::Interpreter -m scopeline strip "${PROJECT_SOURCE_DIR}/engine"
            -o "${stripped}" --check
    VERBATIM)
  install(DIRECTORY "${stripped}" DESTINATION .)
endif()
