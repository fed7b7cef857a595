rein_module(model rein_config rein_net)
