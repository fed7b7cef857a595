pkg_check_modules(for_files REQUIRED IMPORTED_TARGET libpcre2-8 json-c yaml-0.1)
pkg_check_modules(codecs REQUIRED stb libwebpdemux)
rein_shipped_plugin(files PkgConfig::for_files)
target_sources(plugin_files PRIVATE ${PROJECT_SOURCE_DIR}/sdk/common/encoding.c
               ../image/codecs.c ../image/exif.c ../image/picture.c ../image/show.c)
target_include_directories(plugin_files SYSTEM PRIVATE ${codecs_INCLUDE_DIRS})
