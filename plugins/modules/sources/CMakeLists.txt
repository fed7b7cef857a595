rein_library(sources SEES plugins/modules/net LINKS rein_net)
