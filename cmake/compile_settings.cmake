# The runtime and the binding share private layouts, so each checks that the other was built from
# the same headers.
file(GLOB_RECURSE private_headers CONFIGURE_DEPENDS csrc/*.hpp)
list(FILTER private_headers EXCLUDE REGEX "csrc/(bindings|format/reader|include)/")
set(header_hashes "")
foreach(header IN LISTS private_headers)
  file(SHA1 ${header} hash)
  string(APPEND header_hashes ${hash})
endforeach()
string(SHA1 scopeline_build_id "${header_hashes}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${private_headers})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/build_id.hpp CONTENT [[
#define SCOPELINE_VERSION "@PROJECT_VERSION@"
#define SCOPELINE_BUILD_ID "@scopeline_build_id@"
]] @ONLY)

function(scopeline_compile_settings target)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/csrc ${PROJECT_SOURCE_DIR}/csrc/include ${PROJECT_BINARY_DIR}/generated)
  target_compile_definitions(${target} PRIVATE SCOPELINE_WITH_PROFILER=$<BOOL:${WITH_PROFILER}>)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -fno-plt -ffunction-sections -fdata-sections
    $<$<CONFIG:>:-O3>  # a project with no build type still wants true numbers
    $<$<BOOL:${SCOPELINE_WERROR}>:-Werror>)
  # GCC would clear structures with `rep stos`, which takes 20 ns to start on AMD's processors.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
  endif()
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # Parsing the standard headers once for many files makes a build three times quicker. So a
  # file's private names must differ from those of the other files in its target.
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  endif()
endfunction()
