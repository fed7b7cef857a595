/* How rein-host narrows itself, for good, before it loads a plugin. */
#pragma once
#include "base/json.h"

/* `confinement` is what sandbox_start_host made: environment, limits, Landlock and seccomp. */
int confine(json_object *confinement, struct error *err);
