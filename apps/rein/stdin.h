/* Input that is piped to a subcommand. */
#pragma once
#include "base/buffer.h"
#include "base/cancel.h"

/* Read stdin to its end, or until `cancel`. The two texts are the cures that messages offer. */
int stdin_read(struct buffer *out, const char *if_slow, const char *if_large, struct cancel *cancel,
               struct error *err);
