add_subdirectory(net)
add_subdirectory(models)
add_subdirectory(sandbox)
add_subdirectory(sources)

rein_library(modules LINKS rein_models rein_sandbox rein_sources)
