rein_shipped_plugin(time)
