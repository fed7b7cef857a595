/* JSON pointers (RFC 6901), such as "/deny/0/run". */
#pragma once
#include "base/json.h"

/* Add one step. */
void pointer_add(struct buffer *pointer, const char *key);

/* Read the step at `*pointer` into `key` and move past it. False at the end. */
bool pointer_next(const char **pointer, struct buffer *key);

/* An object's member or an array's item, by one step. Borrowed. */
json_object *pointer_step(json_object *value, const char *key);

/* Borrowed; NULL if there is no such value. */
json_object *pointer_find(json_object *root, const char *pointer);
