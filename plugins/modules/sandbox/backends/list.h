#pragma once
#include "sandbox/backend.h"

/* `auto` for NULL. */
const struct backend *backend_named(const char *name);
/* NULL if there is none. */
const struct backend *backend_numbered(int number);
bool backend_is_stronger(const char *name, const char *other);
