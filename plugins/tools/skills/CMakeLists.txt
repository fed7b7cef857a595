pkg_check_modules(formats REQUIRED IMPORTED_TARGET json-c yaml-0.1)
rein_shipped_plugin(skills PkgConfig::formats)
target_sources(plugin_skills PRIVATE ${PROJECT_SOURCE_DIR}/sdk/common/encoding.c)
