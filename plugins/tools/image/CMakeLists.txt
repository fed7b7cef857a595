pkg_check_modules(codecs REQUIRED IMPORTED_TARGET stb libwebpdemux)
rein_shipped_plugin(image PkgConfig::codecs)
