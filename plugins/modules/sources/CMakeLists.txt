rein_library(sources SEES plugins/modules/net LINKS rein_net)
file(GLOB in_folders CONFIGURE_DEPENDS */*.c)
target_sources(rein_sources PRIVATE ${in_folders})
