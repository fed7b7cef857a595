rein_program(mcp)
