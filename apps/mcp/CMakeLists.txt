rein_program(rein-mcp libexec/rein SEES apps/starter LINKS rein_starter)
