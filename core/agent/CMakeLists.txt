rein_module(agent rein_fetch rein_model rein_session rein_policy rein_plugin)
