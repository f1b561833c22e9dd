find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(scopeline SHARED ${sources})
scopeline_compile_settings(scopeline)
target_link_libraries(scopeline PRIVATE scopeline_profile Threads::Threads ${CMAKE_DL_LIBS})

# A wheel cannot hold symbolic links, so the ABI number is part of the one file's name.
# Never unloaded: threads hold its destructors.
set_target_properties(scopeline PROPERTIES OUTPUT_NAME scopeline-1)
target_link_options(scopeline PRIVATE LINKER:-z,nodelete LINKER:--gc-sections)
install(TARGETS scopeline LIBRARY DESTINATION lib)
