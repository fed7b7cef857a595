file(GLOB shared CONFIGURE_DEPENDS command.c console.c scratch.c terminal/*.c)
add_library(rein_cli STATIC ${shared})
target_link_libraries(rein_cli PUBLIC rein_agent)

file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
add_executable(rein main.c ${commands})
target_link_libraries(rein PRIVATE rein_cli)
rein_place(rein bin)

# A program of its own, so that no other command loads libedit and its three libraries.
pkg_check_modules(edit REQUIRED IMPORTED_TARGET libedit)
add_executable(rein-chat chat/main.c chat/editor.c)
target_link_libraries(rein-chat PRIVATE rein_cli PkgConfig::edit)
rein_place(rein-chat libexec/rein)
