/* The approval prompt. */
#pragma once
#include "api/agent.h"

/* Show an `approval` event on the terminal `tty`, and read one line. Gives the `choice` for the
 * answer, and with a no perhaps a `reason`. Keys that were typed before the prompt appeared answer
 * nothing, and are added to `typed`. */
const char *question_ask(int tty, json_object *question, char **reason, struct buffer *typed,
                         struct cancel *cancel);
