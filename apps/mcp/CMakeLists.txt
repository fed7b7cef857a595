rein_program(rein-mcp libexec/rein SEES apps/starter core/agent LINKS rein_starter)
