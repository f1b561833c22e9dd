find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NOMINSIZE NOSTRIP FREE_THREADED NB_SUPPRESS_WARNINGS NB_DOMAIN scopeline ${sources})
scopeline_compile_settings(_native)
target_link_libraries(_native PRIVATE scopeline_runtime scopeline_profile)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
install(TARGETS _native LIBRARY DESTINATION .)
