pkg_check_modules(regex REQUIRED IMPORTED_TARGET libpcre2-8)
rein_shipped_plugin(files PkgConfig::regex)
target_sources(plugin_files PRIVATE ${PROJECT_SOURCE_DIR}/sdk/common/encoding.c)
