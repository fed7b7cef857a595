rein_shipped_plugin(shell)
target_sources(plugin_shell PRIVATE ../files/seen.c)
rein_sees(plugin_shell sdk/common)
