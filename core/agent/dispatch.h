/* The one road that every tool call takes: validate, judge, approve, run, record.
 * Its entrance is conversation_call, in api/hooks.h. */
#pragma once
#include "agent/conversation.h"

/* Find the call's tool, and parse and check its arguments, which the caller then releases. */
int dispatch_prepare(struct call *call, struct error *err);
