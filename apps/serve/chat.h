/* The agent as a model, for any OpenAI client. A request brings its whole history, so it gets a
 * session that passes, unless it answers calls that such a session is waiting on. */
#pragma once
#include "serve/live.h"

/* ---- chat_request.c: a request that fits ChatRequest in the OpenAPI file ---- */

/* Refuse what that schema cannot. */
int request_check(json_object *request, struct error *err);
/* What the agent is opened with: {instructions, tools, temperature, effort, cap, needs_call}. The
 * tools are those that `tool_choice` leaves, by name. */
json_object *request_terms(json_object *request);
/* What the answer must fit, or NULL. */
json_object *request_schema(json_object *request);

bool message_is(json_object *message, const char *role);
/* The message as an event of the log, or NULL if it is an instruction. */
json_object *message_to_event(json_object *message);

/* ---- chat_turn.c ---- */

/* The request's `resumes` is true if its last messages are results that the session waits for. Only
 * an `end` with `exit` 0 has `pending` calls, and their ids are the ones for the client. */
work_fn chat_work;
