/* Validation against the subset of JSON Schema that docs/schemas.md states. Other keywords are
 * ignored. */
#pragma once
#include "base/pointer.h"

struct mismatch {
    char pointer[512]; /* the JSON pointer of the value at fault */
    bool in_key;       /* the fault is in that member's name */
    char text[1024];   /* as in `limits.rounds: expected an integer, got "many"` */
};

/* 0 if the value fits, else -1 and the first mismatch. */
int schema_check(json_object *schema, json_object *value, struct mismatch *mismatch);

/* Give an object's absent members their `default`s, and drop optional ones that are a `null` which
 * the schema does not allow: models send it for "not given". */
void schema_fill(json_object *schema, json_object *object);

/* The part of `root` that applies to a member (or, with no key, an item) of what `schema`
 * describes. Borrowed; NULL if nothing is said. */
json_object *schema_child(json_object *root, json_object *schema, const char *key);

/* Whether `schema` names that type (for NULL: any), itself or in one of its alternatives. */
bool schema_names_type(json_object *root, json_object *schema, const char *type);

/* The part of `root` that a schema's $ref names. Borrowed; NULL if there is none. */
json_object *schema_referent(json_object *root, json_object *schema);
