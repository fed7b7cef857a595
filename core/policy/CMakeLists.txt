rein_module(policy rein_sandbox)
