/* A tool, as dispatch, the policy and the model see it, wherever its code lives. */
#pragma once
#include "base/cancel.h"
#include "base/json.h"

enum effect {
    EFFECT_READ = 1 << 0,
    EFFECT_WRITE = 1 << 1,
    EFFECT_EXEC = 1 << 2,
    EFFECT_NETWORK = 1 << 3,
    EFFECT_DESTRUCTIVE = 1 << 4,
};

/* The effect of that name; 0 for "none", -1 for a word that is neither. */
int effect_named(const char *name);

/* Read names by commas. `exec` brings `read` and `write`. */
int effects_parse(const char *list, unsigned *effects, struct error *err);
json_object *effects_to_json(unsigned effects);

enum channel {
    CHANNEL_STDOUT = 1,
    CHANNEL_STDERR,
    CHANNEL_ERROR, /* why the call failed */
    CHANNEL_DIFF,
    CHANNEL_PROGRESS,  /* one whole line, shown while the call runs */
    CHANNEL_NOTICE,    /* one whole warning, for the user and not the model */
    CHANNEL_IMAGE,     /* one whole image file */
    CHANNEL_EXIT_CODE, /* one int32_t */
};

/* Where a call's output goes as it arrives. The bytes are borrowed and unchecked. */
struct sink {
    void (*write)(void *context, enum channel channel, const char *bytes, size_t length);
    void *context;
};

struct tool;

/* Gives 0, or -1 when the call failed. `err` starts empty, and stays so when the output already
 * tells why. The arguments fit the schema and have their defaults filled in. */
typedef int tool_fn(const struct tool *tool, json_object *arguments, const struct sink *sink,
                    struct cancel *cancel, struct error *err);

struct tool {
    const char *name, *description, *plugin;
    json_object *schema; /* plain JSON Schema of an object */
    /* What the policy looks at: parameter name to "read", "write" or "command". Such a parameter
     * is a string or an array of strings. NULL when there are none. */
    json_object *roles;
    unsigned effects;
    tool_fn *run;
    tool_fn *preview; /* says what `run` would do and changes nothing; may be NULL */
    void *context;
};

/* Borrowed tools, in the order in which the model sees them. */
struct tools {
    const struct tool **items;
    size_t count;
};

const struct tool *tools_find(const struct tools *tools, const char *name);

/* {name, description, input_schema, effects, plugin} */
json_object *tool_describe(const struct tool *tool);
