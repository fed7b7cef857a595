pkg_check_modules(curl REQUIRED libcurl>=7.85)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
rein_library(net LINKS PkgConfig::zlib ${CMAKE_DL_LIBS})
target_include_directories(rein_net PUBLIC ${curl_INCLUDE_DIRS})
