include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/reams)

install(TARGETS reams reams_static device EXPORT reams)
install(TARGETS reams_command)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${device_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/reams)
install(EXPORT reams NAMESPACE reams:: FILE reams-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(reams-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/reams-config.cmake ${PROJECT_BINARY_DIR}/reams-config-version.cmake
        DESTINATION ${package_folder})

# reams.pc finds the prefix from its own place, so `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries REPLACE "^([a-z]+)$" "-l\\1" OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
configure_file(cmake/reams.pc.in reams.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/reams.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
