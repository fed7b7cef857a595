pkg_check_modules(foreign REQUIRED IMPORTED_TARGET json-c libffi)
rein_shipped_plugin(ffi PkgConfig::foreign ${CMAKE_DL_LIBS})
