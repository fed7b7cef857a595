/* Commands whose work is done by a program of their own, in core/serve. */
#pragma once
#include "cli/command.h"

/* Become libexec/rein/rein-NAME, with the same arguments. Returns only on failure. */
int hand_over(const char *name, const struct invocation *invocation, struct error *err);
