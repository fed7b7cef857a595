/* From a verdict to a decision: --yes, remembered answers, the approver, or a person. */
#pragma once
#include "api/tool.h"

/* Let the hooks refuse the call, judge it, ask where the policy says so, and write the audit
 * record.
 *
 * Gives the `decision` event: {type, id, tool, verdict, rule, why, allowed, by?, error?}. `by` is
 * who answered an ask. `error` is there when it is not allowed, and is what the model is told. */
json_object *approve(const struct call *call);
