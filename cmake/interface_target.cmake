# Defines scopeline::scopeline by the user's WITH_PROFILER, for add_subdirectory and find_package.
function(scopeline_add_interface runtime include_dir)
  if(TARGET scopeline::scopeline)
    return()
  endif()
  add_library(scopeline::scopeline INTERFACE IMPORTED ${ARGN})
  target_include_directories(scopeline::scopeline INTERFACE ${include_dir})
  target_compile_definitions(scopeline::scopeline INTERFACE
    SCOPELINE_WITH_PROFILER=$<BOOL:${WITH_PROFILER}>)
  target_compile_features(scopeline::scopeline INTERFACE
    $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
  if(WITH_PROFILER)
    target_link_libraries(scopeline::scopeline INTERFACE ${runtime})
  endif()
endfunction()
