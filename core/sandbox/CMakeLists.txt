rein_module(sandbox rein_config)
