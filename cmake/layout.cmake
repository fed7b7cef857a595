# The build folder has the shape of an installed tree, so rein finds its parts in both the same way.

# rein_sees(TARGET FOLDER...): let the target include "NAME/file.h" from those folders and no others.
# Its include path is a folder of links to them.
function(rein_sees target)
    set(view ${PROJECT_BINARY_DIR}/views/${target})
    file(MAKE_DIRECTORY ${view})
    foreach(folder ${ARGN})
        cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        cmake_path(GET folder FILENAME name)
        file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)
    endforeach()
    target_include_directories(${target} PRIVATE ${view})
endfunction()

# All of the core that modules and apps may see.
set(REIN_API core/api core/base core/schema)

# rein_library(NAME [SEES FOLDER...] [LINKS LIBRARY...]): this folder's sources as rein_NAME.
function(rein_library name)
    cmake_parse_arguments(PARSE_ARGV 1 its "" "" "SEES;LINKS")
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(rein_${name} STATIC ${sources})
    rein_sees(rein_${name} ${CMAKE_CURRENT_SOURCE_DIR} ${REIN_API} ${its_SEES})
    target_link_libraries(rein_${name} PUBLIC rein_core ${its_LINKS})
endfunction()

# rein_program(NAME FOLDER [SEES ...] [LINKS ...]): likewise, as a program in that folder of the tree.
function(rein_program name folder)
    cmake_parse_arguments(PARSE_ARGV 2 its "" "" "SEES;LINKS")
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_executable(${name} ${sources})
    rein_sees(${name} ${CMAKE_CURRENT_SOURCE_DIR} ${REIN_API} ${its_SEES})
    target_link_libraries(${name} PRIVATE rein_core ${its_LINKS})
    rein_place(${name} ${folder})
endfunction()

# rein_place(TARGET FOLDER): build and install a program or plugin in that folder of the tree.
function(rein_place target folder)
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    install(TARGETS ${target} DESTINATION ${folder})
endfunction()

# rein_shipped_plugin(NAME LIBRARY...): this folder's sources as NAME.so, which sees only sdk/.
function(rein_shipped_plugin name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(plugin_${name} MODULE ${sources})
    set_target_properties(plugin_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "")
    target_include_directories(plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR}/sdk/include)
    rein_sees(plugin_${name} sdk/common)
    target_link_libraries(plugin_${name} PRIVATE ${ARGN})
    rein_place(plugin_${name} lib/rein/plugins)
endfunction()

# rein_data(SOURCE FOLDER): copy a folder's files into that folder of the tree.
function(rein_data source folder)
    cmake_path(ABSOLUTE_PATH source)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${source} ${source}/*)
    list(FILTER files EXCLUDE REGEX __pycache__)
    foreach(file ${files})
        configure_file(${source}/${file} ${PROJECT_BINARY_DIR}/${folder}/${file} COPYONLY)
    endforeach()
    install(DIRECTORY ${source}/ DESTINATION ${folder} USE_SOURCE_PERMISSIONS
            PATTERN __pycache__ EXCLUDE)
endfunction()
