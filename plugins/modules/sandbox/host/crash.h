#pragma once
#include "base/buffer.h"

/* On a crash, print the plugin's part of the stack to stderr, then die of the signal.
 * `code` is the plugin's file, borrowed for good, and `inside` any address in the loaded plugin. */
void crash_report_for(const struct buffer *code, const void *inside);
