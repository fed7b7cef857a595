rein_program(rein bin SEES apps/starter apps/terminal plugins/modules/net LINKS rein_terminal)
