rein_library(starter LINKS rein_modules)
