# find_package(rein) gives the target rein::plugin, REIN_PROGRAM and:
#
#   rein_add_plugin(NAME SOURCE... [TESTS FILE.yaml])
#
# which builds NAME.so. With TESTS, ctest runs `rein plugin check` and `rein plugin test` on it.

cmake_path(SET rein_prefix NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../..")
set(REIN_PROGRAM "${rein_prefix}bin/rein")
if(NOT TARGET rein::plugin)
    add_library(rein::plugin INTERFACE IMPORTED)
    target_include_directories(rein::plugin INTERFACE "${rein_prefix}include")
endif()

macro(rein_add_plugin name)
    cmake_parse_arguments(rein_plugin "" TESTS "" ${ARGN})
    add_library(${name} MODULE ${rein_plugin_UNPARSED_ARGUMENTS})
    set_target_properties(${name} PROPERTIES
        PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
    target_link_libraries(${name} PRIVATE rein::plugin)
    if(rein_plugin_TESTS)
        enable_testing()
        add_test(NAME ${name}-check COMMAND ${REIN_PROGRAM} plugin check $<TARGET_FILE:${name}>)
        add_test(NAME ${name}-test WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                 COMMAND ${REIN_PROGRAM} plugin test $<TARGET_FILE:${name}> ${rein_plugin_TESTS})
    endif()
endmacro()
