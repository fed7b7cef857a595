pkg_check_modules(filter REQUIRED IMPORTED_TARGET libseccomp)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(rein-vm ${sources})
target_link_libraries(rein-vm PRIVATE rein_base PkgConfig::filter)
rein_place(rein-vm libexec/rein)

configure_file(rein-guest ${PROJECT_BINARY_DIR}/libexec/rein/rein-guest COPYONLY)
install(PROGRAMS rein-guest DESTINATION libexec/rein)
