/* From a verdict to a decision: --yes, remembered answers, the approver, or a person. */
#pragma once
#include "agent/agent.h"

/* A call whose arguments have been checked. */
struct call {
    const char *id;
    const struct tool *tool;
    json_object *arguments;
};

/* Judge the call, ask where the policy says so, and write the audit record.
 *
 * Gives the `decision` event: {type, id, tool, verdict, rule, why, allowed, by?, error?}. `by` is
 * who answered an ask. `error` is there when it is not allowed, and is what the model is told. */
json_object *approve(struct agent *agent, const struct call *call);
