rein_program(rein-batch libexec/rein SEES apps/starter plugins/modules/sources LINKS rein_starter)
