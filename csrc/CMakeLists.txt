# What needs no recording, and so is in both the runtime and the binding.
file(GLOB_RECURSE profile_sources CONFIGURE_DEPENDS
  base/*.cpp format/*.cpp profile/*.cpp os/atomic_file.cpp)
list(FILTER profile_sources EXCLUDE REGEX "csrc/format/reader/")
add_library(scopeline_profile STATIC EXCLUDE_FROM_ALL ${profile_sources})
scopeline_compile_settings(scopeline_profile)

if(WITH_PROFILER)
  find_package(Threads REQUIRED)
  file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS
    abi/*.cpp checkpoint/*.cpp collectors/*.cpp cuda/*.cpp os/*.cpp recorder/*.cpp session/*.cpp)
  list(FILTER runtime_sources EXCLUDE REGEX "(atomic_file|compiled_out)[.]cpp$")
  add_library(scopeline_runtime SHARED ${runtime_sources})
  target_link_libraries(scopeline_runtime PRIVATE scopeline_profile Threads::Threads ${CMAKE_DL_LIBS})
  # A GPU scope passes through a dozen small functions in as many files.
  include(CheckIPOSupported)
  check_ipo_supported(RESULT can_optimise_across_files LANGUAGES CXX)
  set_target_properties(scopeline_runtime PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_optimise_across_files})
else()
  add_library(scopeline_runtime SHARED abi/compiled_out.cpp)
endif()
scopeline_compile_settings(scopeline_runtime)

# A wheel cannot hold symbolic links, so the ABI number is part of the one file's name.
# It is never unloaded, because threads hold its destructors.
set_target_properties(scopeline_runtime PROPERTIES OUTPUT_NAME scopeline-1 EXPORT_NAME runtime)
target_link_options(scopeline_runtime PRIVATE
  LINKER:-z,nodelete LINKER:--gc-sections LINKER:-Bsymbolic-functions
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map)

if(top_level AND SKBUILD)
  add_subdirectory(bindings)
endif()
