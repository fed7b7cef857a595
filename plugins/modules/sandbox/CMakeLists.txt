rein_library(sandbox)

# The programs that run inside it.
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
add_subdirectory(host)
add_subdirectory(supervisor)
add_subdirectory(vm)
