cmake_minimum_required(VERSION 3.20...4.0)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(scopeline VERSION ${version} LANGUAGES CXX)

option(WITH_PROFILER "Record scopes. When off, every guard is compiled out." ON)
option(SCOPELINE_WERROR "Treat warnings in scopeline's own code as errors" OFF)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/compile_settings.cmake)
add_subdirectory(csrc/profile)
add_subdirectory(csrc/runtime)
if(SKBUILD_PROJECT_NAME STREQUAL "scopeline")
  add_subdirectory(csrc/bindings)
endif()
