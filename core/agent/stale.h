/* Making room in the context with no summary, by dropping results that later ones replace. */
#pragma once
#include "agent/conversation.h"

/* The ids of such results. Adds the bytes that they take to `size`. */
json_object *stale_results(const struct conversation *conversation, size_t *size);
