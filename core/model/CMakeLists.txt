pkg_check_modules(curl REQUIRED IMPORTED_TARGET GLOBAL libcurl)
rein_module(model rein_config PkgConfig::curl)
