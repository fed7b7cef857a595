pkg_check_modules(client REQUIRED IMPORTED_TARGET json-c libcurl libcrypto)
rein_shipped_plugin(mcp PkgConfig::client)
