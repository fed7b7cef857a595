/* Files and flags to settings. */
#pragma once
#include "base/places.h"
#include "base/yaml.h"
#include "config/flags.h"

#define ADMIN_CONFIG ADMIN_FOLDER "/rein.yaml"

/* The plugin whose tools live in the core, because they need a model. */
#define BUILT_IN_PLUGIN "agent"

/* Read-only once loaded, and for one thread: others take a config_copy. */
struct config {
    /* Every layer merged and checked against conf/rein.schema.json. Paths are absolute, and a list
     * that was written as one item is a list. Flags that stand for settings are in it too. */
    json_object *settings;
    json_object *admins; /* the same, from the shipped file and the admin's alone */
    char *workspace;     /* resolved */
    char *policy_path;   /* --policy, or NULL */
    bool trusted;        /* the workspace's .rein/ is as `rein trust` saw it */
    bool ignored;        /* it has a .rein/ that is not trusted */
    /* The chosen plugins' entries, in order. Each has its `name` (none for a file named on the
     * command line) and `load`: an absolute path, or the name of an installed plugin. */
    json_object *plugins;
    struct document *layers;
    size_t layer_count;
};

struct config *config_load(const struct flags *flags, struct error *err);

/* The same settings, for another thread and, unless NULL, another (resolved) workspace. */
struct config *config_copy(const struct config *config, const char *workspace);

void drop_config(struct config **config);

/* Borrowed: config_get(config, "sandbox", "mounts"). */
#define config_get(config, ...) json_dig((config)->settings, __VA_ARGS__)

/* Entries like `plugins` above, for an array of names of sets and plugins and paths of files. */
json_object *config_select(const struct config *config, json_object *names, struct error *err);

/* Whether a plugin is named by its path. */
bool names_plugin_file(const char *name);

/* Make `err` a FAULT_USAGE that starts with the place where the setting at a JSON pointer was
 * written, if it was, and give -1. */
int config_blame(const struct config *config, const char *pointer, struct error *err);

/* One config file by itself, checked and with its paths made absolute. */
int config_read_layer(struct document *layer, const char *path, struct error *err);
