cmake_minimum_required(VERSION 3.20...4.0)
project(cpp_layer LANGUAGES CXX)

find_package(scopeline CONFIG REQUIRED)

if(SKBUILD)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(cpp_layer NO_EXTRAS module.cpp layer.cpp)
  install(TARGETS cpp_layer DESTINATION .)
else()
  add_executable(cpp_layer main.cpp layer.cpp)
  install(TARGETS cpp_layer)
endif()
target_link_libraries(cpp_layer PRIVATE scopeline::scopeline)
