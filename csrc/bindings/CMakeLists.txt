find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# Reading needs no runtime, so it also works with profiling compiled out.
file(GLOB reader_sources CONFIGURE_DEPENDS ../format/reader/*.cpp)
add_library(scopeline_reader STATIC ${reader_sources})
scopeline_compile_settings(scopeline_reader)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NOMINSIZE NOSTRIP FREE_THREADED NB_SUPPRESS_WARNINGS NB_DOMAIN scopeline ${sources})
scopeline_compile_settings(_native)
target_link_libraries(_native PRIVATE scopeline_runtime scopeline_reader scopeline_profile)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
# A RUNPATH would hide the interpreter's own RPATH. Under conda we would then load the system's
# libstdc++, which is too old for the packages that are imported after us.
target_link_options(_native PRIVATE LINKER:--disable-new-dtags)
install(TARGETS _native LIBRARY DESTINATION .)
