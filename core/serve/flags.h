/* The flags of the front ends here. `rein` needs them too, to find the command and to give help. */
#pragma once
#include "config/flags.h"

static const struct flag serve_flags[] = {
    { "listen", 0, "HOST:PORT", "Where to listen (default: 127.0.0.1:8700)" },
    { 0 },
};

static const struct flag batch_flags[] = {
    { "jobs", 'j', "N", "How many tasks run at once (default: 4)" },
    { "output", 'o', "FILE", "Append results here, and skip the tasks that it has as done" },
    { 0 },
};
