rein_module(plugin rein_sandbox)
