rein_shipped_plugin(python)
target_sources(plugin_python PRIVATE ../files/seen.c)
set_source_files_properties(interpreter.c PROPERTIES
    COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_SOURCE_DIR}
    OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/kernel.py)
