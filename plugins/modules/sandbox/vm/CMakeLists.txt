rein_program(rein-vm libexec/rein SEES plugins/modules/sandbox LINKS PkgConfig::seccomp)

configure_file(rein-guest ${PROJECT_BINARY_DIR}/libexec/rein/rein-guest COPYONLY)
install(PROGRAMS rein-guest DESTINATION libexec/rein)
