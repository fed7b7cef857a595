/* The modules that rein ships with. */
#include "api/modules.h"

extern const struct model_driver *const model_drivers[];   /* models/drivers.c */
extern const struct source_driver *const source_drivers[]; /* sources/drivers.c */
extern const struct sandbox_driver sandbox_driver;         /* sandbox/driver.c */

const struct modules shipped_modules = {
    .models = model_drivers,
    .sources = source_drivers,
    .sandbox = &sandbox_driver,
    .built_in_name = "agent",
    .command_plugin = "shell",
};
