rein_shipped_plugin(shell)
target_sources(plugin_shell PRIVATE ../files/seen.c)
