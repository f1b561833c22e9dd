include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/scopeline)
configure_package_config_file(cmake/scopeline-config.cmake.in scopeline-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(scopeline-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS scopeline_runtime EXPORT scopeline-targets LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(EXPORT scopeline-targets NAMESPACE scopeline:: DESTINATION ${package_dir})
install(DIRECTORY csrc/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES
  cmake/interface_target.cmake
  ${PROJECT_BINARY_DIR}/scopeline-config.cmake
  ${PROJECT_BINARY_DIR}/scopeline-config-version.cmake
  DESTINATION ${package_dir})
