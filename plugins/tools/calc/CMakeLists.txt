rein_shipped_plugin(calc m)
