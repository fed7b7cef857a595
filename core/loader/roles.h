/* `role`, the schema keyword that tells the policy which parameters are paths and commands. */
#pragma once
#include "base/json.h"

/* Move each role from a tool's schema to `roles`, by parameter. One that the policy could not act
 * on is an error. */
int roles_take(json_object *schema, json_object *roles, struct error *err);
