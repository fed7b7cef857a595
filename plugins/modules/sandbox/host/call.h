/* The host's side of a call to a plugin. */
#pragma once
#include <rein/plugin.h>

#include "base/json.h"

struct host_call {
    rein_call public;
    json_object *arguments, *settings;
};

/* The process's one call, which is used again and again. */
struct host_call *call_get(void);

/* Call a plugin's function through libffi, with `parameters` taken from the call's arguments. */
int call_function(struct host_call *call, void (*function)(void), json_object *parameters);

/* rein_call's `run`. Uses only the public members of `call`. */
int32_t program_run(rein_call *call, const char *const *argv, double seconds);

/* On a crash, print the plugin's part of the stack to stderr, then die of the signal.
 * `code` is the plugin's file, borrowed for good, and `inside` any address in the loaded plugin. */
void crash_report_for(const struct buffer *code, const void *inside);
