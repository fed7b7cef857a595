/* The host's side of `rein_call`. */
#pragma once
#include <rein/plugin.h>

#include "base/json.h"

struct call {
    rein_call public;
    json_object *arguments, *settings;
};

/* The process's one call, which is used again and again. */
struct call *call_get(void);

/* Call a plugin's function through libffi, with `parameters` taken from the call's arguments. */
int call_function(struct call *call, void (*function)(void), json_object *parameters);
