/* The approval prompt. */
#pragma once
#include "api/agent.h"

/* Show the question on the terminal `tty`, and read one line. Keys that were typed before the
 * prompt appeared answer nothing, and are added to `typed`. */
struct answer question_ask(int tty, json_object *question, struct buffer *typed,
                           struct cancel *cancel);
