rein_shipped_plugin(shell)
