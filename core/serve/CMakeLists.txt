# Front ends that are programs of their own, so that `rein` itself loads none of their libraries.
find_package(Threads REQUIRED)
rein_module(serve rein_agent Threads::Threads)

# rein_program(NAME LIBRARY...): this folder's sources as libexec/rein/rein-NAME.
function(rein_program name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_executable(rein-${name} ${sources})
    target_link_libraries(rein-${name} PRIVATE rein_serve ${ARGN})
    rein_place(rein-${name} libexec/rein)
endfunction()

file(GLOB programs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(program ${programs})
    cmake_path(GET program PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
