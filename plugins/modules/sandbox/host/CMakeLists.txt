pkg_check_modules(ffi REQUIRED IMPORTED_TARGET libffi)
rein_program(rein-host libexec/rein SEES plugins/modules/sandbox sdk/include/rein
             LINKS rein_sandbox PkgConfig::ffi PkgConfig::seccomp)
