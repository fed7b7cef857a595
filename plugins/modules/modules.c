/* The modules that rein ships with. */
#include "api/modules.h"

const struct modules shipped_modules = {
    .built_in_name = "agent",
    .command_plugin = "shell",
};
