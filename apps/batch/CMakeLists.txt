rein_program(rein-batch libexec/rein SEES apps/starter LINKS rein_starter)
