/* A tool's output, made into a result that is bounded and valid UTF-8. */
#pragma once
#include "agent/approve.h"

/* Run a tool's `run` or `preview`, and give {ok, stdout, stderr, exitCode, diffPreview, error,
 * images} without what does not apply. */
json_object *result_of(struct thread *thread, const struct call *call, tool_fn *function);
/* Likewise for one of the operator's commands. */
json_object *result_of_command(struct thread *thread, const char *command, double seconds);

/* The one rendering that models get. */
char *result_render(json_object *result);
