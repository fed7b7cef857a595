pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
rein_library(models SEES plugins/modules/net LINKS rein_net PkgConfig::zlib)
file(GLOB in_folders CONFIGURE_DEPENDS */*.c)
target_sources(rein_models PRIVATE ${in_folders})
