/* Flags of subcommands that are programs of their own. `rein` needs them to find the subcommand
 * and to give help. */
#pragma once
#include "starter/flags.h"

static const struct flag serve_flags[] = {
    { "listen", 0, "HOST:PORT", "Where to listen (default: 127.0.0.1:8700)" },
    { 0 },
};

static const struct flag batch_flags[] = {
    { "out", 'o', "DIR", "Where each task's result goes" },
    { "jobs", 'j', "N", "How many tasks run at once (default: 4)" },
    { "shards", 0, "N",
      "Split the tasks N ways, and do the share that JOB_COMPLETION_INDEX names" },
    { "kubernetes", 0, NULL,
      "Print an Indexed Job that does them, with --shards pods (default: 10)" },
    { "image", 0, "NAME", "That Job's image (default: rein)" },
    { 0 },
};
