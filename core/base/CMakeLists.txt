pkg_check_modules(json REQUIRED IMPORTED_TARGET GLOBAL json-c)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
rein_module(base PkgConfig::json PkgConfig::yaml PkgConfig::crypto m)
