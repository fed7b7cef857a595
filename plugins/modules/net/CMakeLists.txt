pkg_check_modules(curl REQUIRED libcurl>=7.85)
rein_library(net LINKS ${CMAKE_DL_LIBS})
target_include_directories(rein_net PUBLIC ${curl_INCLUDE_DIRS})
