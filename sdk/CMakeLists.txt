include(CMakePackageConfigHelpers)

set(package ${PROJECT_BINARY_DIR}/lib/cmake/rein)
configure_file(rein.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/rein.pc @ONLY)
configure_file(rein-config.cmake ${package}/rein-config.cmake COPYONLY)
write_basic_package_version_file(${package}/rein-config-version.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)

rein_data(template share/rein/template)
rein_data(examples share/doc/rein/examples)
