/* A tool's output, made into a result that is bounded and valid UTF-8. */
#pragma once
#include "api/tool.h"

/* Run a tool's `start` or `preview` to its end, and give {ok, stdout, stderr, exitCode,
 * diffPreview, error, images} without what does not apply. */
json_object *result_of(const struct call *call, tool_fn *function);
