/* A list of strings, which it owns. A zeroed one is empty. */
#pragma once
#include "base/json.h"

struct strings {
    char **items;
    size_t count;
};

#define each_string(it, list)                                                 \
    for (const char *it, *const *it##_at = (const char *const *)(list).items; \
         it##_at && (char **)it##_at < (list).items + (list).count && (it = *it##_at); it##_at++)

/* Adds a copy. NULL adds nothing. */
void strings_add(struct strings *list, const char *text);
bool strings_contain(const struct strings *list, const char *text);
struct strings strings_from_json(json_object *array);
json_object *strings_to_json(const struct strings *list);
void drop_strings(struct strings *list);
