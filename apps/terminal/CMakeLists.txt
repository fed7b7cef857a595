rein_library(terminal SEES apps/starter LINKS rein_starter)
