/* A tool's output, made into a result that is bounded and valid UTF-8. */
#pragma once
#include "agent/approve.h"

/* Run a tool's `run` or `preview`, and give {ok, stdout, stderr, exitCode, diffPreview, error,
 * images} without what does not apply. Only dispatch and approval call this. */
json_object *result_of(struct agent *agent, const struct call *call, tool_fn *function);

/* The one rendering that models get. */
char *result_render(json_object *result);
