/* The operator's commands. They never get rein's own descriptors: all passes through pipes or a
 * pty, so nothing in the sandbox can reach the user's terminal or files by them. */
#pragma once
#include "sandbox/environment.h"

int exec_run(struct environment *environment, const struct exec_request *request,
             struct cancel *cancel, struct error *err);
