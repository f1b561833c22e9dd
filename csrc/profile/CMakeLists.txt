file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(scopeline_profile STATIC ${sources})
scopeline_compile_settings(scopeline_profile)
