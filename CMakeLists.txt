cmake_minimum_required(VERSION 3.20...4.0)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(scopeline VERSION ${version} LANGUAGES CXX)

option(WITH_PROFILER "Record scopes. When off, every guard is compiled out." ON)
option(SCOPELINE_WERROR "Treat warnings in scopeline's own code as errors" OFF)

string(COMPARE EQUAL ${CMAKE_SOURCE_DIR} ${PROJECT_SOURCE_DIR} top_level)

include(cmake/compile_settings.cmake)
include(cmake/interface_target.cmake)

# Another project that has profiling off needs the headers and nothing else.
if(WITH_PROFILER OR top_level)
  add_subdirectory(csrc)
  include(cmake/install.cmake)
endif()
scopeline_add_interface(scopeline_runtime ${PROJECT_SOURCE_DIR}/csrc/include
  "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}" GLOBAL)
