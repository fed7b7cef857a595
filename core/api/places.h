/* Where rein's own files are. Each result is an absolute path, which need not exist. */
#pragma once
#include "base/json.h"

#define ADMIN_FOLDER "/etc/rein"

/* In the tree that this program was built or installed in: "share/rein/rein.yaml",
 * "lib/rein/plugins", "libexec/rein/rein-host". */
char *place_installed(const char *path);

/* In the user's rein folder under $XDG_CONFIG_HOME, $XDG_STATE_HOME and $XDG_CACHE_HOME. */
char *place_config(const char *path);
char *place_state(const char *path);
char *place_cache(const char *path);

/* A schema that ships with rein, such as "rein.schema.json". */
json_object *shipped_schema(const char *name, struct error *err);
