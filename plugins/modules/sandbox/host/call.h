/* The host's side of `rein_call`. */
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
