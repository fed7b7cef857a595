pkg_check_modules(httpd REQUIRED IMPORTED_TARGET libmicrohttpd)
rein_program(serve PkgConfig::httpd)
