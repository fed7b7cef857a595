/* From a verdict to a decision: --yes, remembered answers, the approver, or a person. */
#pragma once
#include "agent/thread.h"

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
json_object *approve(struct thread *thread, const struct call *call);

/* approver.c: put the question to the policy's program. Anything but a clear yes is a no. */
struct answer approver_ask(json_object *approver, json_object *question, struct cancel *cancel);
/* audit.c: record a decision wherever the policy says. Where that fails, it becomes a refusal. */
void audit_write(const struct agent *agent, const struct call *call, json_object *decision);
/* audit_syslog.c: one record, in parts if it is long. */
int audit_to_syslog(json_object *record, struct error *err);
