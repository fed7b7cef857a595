/* All that the core needs from outside itself. The core names no module: whoever loads a config
 * hands it this table. The shipped one is plugins/modules/modules.c. */
#pragma once

struct modules {
    const struct model_driver *const *models; /* each list ends in NULL */
    const struct source_driver *const *sources;
    const struct sandbox_driver *sandbox;
    const char *built_in_name;  /* of the plugin whose tools run in rein's own process */
    const char *command_plugin; /* the operator's own commands get no more than this plugin */
};

extern const struct modules shipped_modules;
