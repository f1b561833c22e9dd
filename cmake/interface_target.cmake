# Defines scopeline::scopeline by the user's WITH_PROFILER, for add_subdirectory and find_package.
# `run_path` is where an installed program finds the library.
function(scopeline_add_interface runtime include_dir run_path)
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
    if(run_path)
      # Installing a program strips the run path that CMake worked out, but not one that is given.
      target_link_options(scopeline::scopeline INTERFACE "LINKER:-rpath,${run_path}")
    endif()
  endif()
endfunction()
