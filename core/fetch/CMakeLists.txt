rein_module(fetch rein_model)
