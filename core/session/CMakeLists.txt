rein_module(session rein_config)
