#pragma once
#include <json-c/json.h>
#include <rein/plugin.h>

/* Add the skills in and under `root` to `catalog`, an object of name to {folder, description}. One
 * that is there already gives way. What is wrong with a skill is told as a notice. */
void catalog_scan(json_object *catalog, const char *root, rein_call *call);

/* A member of a catalog's entry. Borrowed. */
const char *catalog_field(json_object *entry, const char *key);
