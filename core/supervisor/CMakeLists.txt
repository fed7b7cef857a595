# Static, so that it runs in any image, and so without sanitizers.
add_executable(rein-supervisor main.c ../base/monitor.c ../base/descendants.c)
target_include_directories(rein-supervisor PRIVATE ..)
target_compile_options(rein-supervisor PRIVATE -fno-sanitize=all)
target_link_options(rein-supervisor PRIVATE -static-pie -fno-sanitize=all)
rein_place(rein-supervisor libexec/rein)
