rein_library(models SEES plugins/modules/net LINKS rein_net)
