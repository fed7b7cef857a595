/* The programs that plugins run through rein_call's `run`. */
#pragma once
#include <rein/plugin.h>

/* Uses only the public members of `call`. */
int32_t program_run(rein_call *call, const char *const *argv, double seconds);
