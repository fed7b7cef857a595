rein_program(rein bin SEES apps/starter apps/terminal LINKS rein_terminal)
