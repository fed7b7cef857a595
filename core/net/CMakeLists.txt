pkg_check_modules(web REQUIRED IMPORTED_TARGET GLOBAL libcurl libcrypto zlib)
rein_module(net rein_base PkgConfig::web)
