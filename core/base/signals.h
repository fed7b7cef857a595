/* The start and end that rein's programs share. */
#pragma once
#include "base/cancel.h"

/* What SIGINT, SIGTERM and SIGHUP request from now on. Borrowed. */
struct cancel *signals_catch(struct error *err);
/* Whether SIGTERM or SIGHUP has come, after which even a chat ends. */
bool asked_to_quit(void);
/* What `main` returns for a status, where -1 stands for `err`, which it reports. */
int exit_status(int status, struct error *err);
