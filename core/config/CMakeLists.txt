rein_module(config rein_base)
