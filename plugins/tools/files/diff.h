#pragma once
#include "files.h"

/* Add a unified diff to the call's result. `before.bytes` is NULL for a new file. */
void diff_show(rein_call *call, const char *path, struct span before, struct span after);
