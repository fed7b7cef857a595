/* Before C23, `true` and `false` are macros, so they reach a plugin's notes as 1 and 0. */
#pragma once
#include "base/json.h"

/* Put them back in a tool's note, wherever its schema means a boolean. */
void booleans_restore(json_object *note);
