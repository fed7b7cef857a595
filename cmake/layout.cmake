# The build folder has the shape of an installed tree, so rein finds its parts in both the same way.

# rein_module(NAME LIBRARY...): this folder's sources as the static library rein_NAME.
function(rein_module name)
    file(GLOB sources CONFIGURE_DEPENDS *.c *.h)
    add_library(rein_${name} STATIC ${sources})
    set_target_properties(rein_${name} PROPERTIES LINKER_LANGUAGE C)
    target_include_directories(rein_${name} PUBLIC ${PROJECT_SOURCE_DIR}/core
                                                   ${PROJECT_SOURCE_DIR}/sdk/include)
    target_link_libraries(rein_${name} PUBLIC ${ARGN})
endfunction()

# rein_place(TARGET FOLDER): build and install a program or plugin in that folder of the tree.
function(rein_place target folder)
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    install(TARGETS ${target} DESTINATION ${folder})
endfunction()

# rein_shipped_plugin(NAME LIBRARY...): this folder's sources as NAME.so, on the public header alone.
function(rein_shipped_plugin name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(plugin_${name} MODULE ${sources})
    set_target_properties(plugin_${name} PROPERTIES
        OUTPUT_NAME ${name} PREFIX "" C_VISIBILITY_PRESET hidden)
    target_include_directories(plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR}/sdk/include)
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
