/* Whether the user has accepted a workspace's .rein/ as it is now. */
#pragma once
#include "base/error.h"

/* False once anything in it, or a plugin file that it names, has changed. */
bool trust_holds(const char *workspace);
