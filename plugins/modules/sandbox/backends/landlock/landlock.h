/* No namespaces: only Landlock and seccomp, which each host applies to itself. */
#pragma once
#include "sandbox/backend.h"

extern const struct backend landlock_backend;

/* What this kernel's Landlock lets through, as a sentence after a space, or "". */
const char *landlock_gaps(void);
