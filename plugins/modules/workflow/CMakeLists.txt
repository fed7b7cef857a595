rein_library(workflow)
