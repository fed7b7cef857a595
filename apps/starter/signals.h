/* The start and end that rein's programs share. */
#pragma once
#include "base/cancel.h"

/* What SIGINT, SIGTERM and SIGHUP request from now on. Borrowed. After such a request, a stdout or
 * stderr that nobody reads is given up, by way of SIGALRM, which no thread that writes may block.
 * Call this before any file is opened: it also stands in for a closed stdin, stdout or stderr. */
struct cancel *signals_catch(struct error *err);
/* Whether SIGTERM or SIGHUP has come, after which even a chat ends. */
bool asked_to_quit(void);
/* What `main` returns for a status, where -1 stands for `err`, which it reports. */
int exit_status(int status, struct error *err);
