rein_program(batch)
