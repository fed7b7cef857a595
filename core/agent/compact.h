/* Making room in the context: older messages become a summary. What the user asked and which
 * files changed are not left to the summary. */
#pragma once
#include "agent/conversation.h"

/* In tokens. */
int64_t context_estimate(struct conversation *conversation);
bool context_is_tight(struct conversation *conversation);
/* `pressure` counts the overflows in a row; each leaves less. */
int compact(struct conversation *conversation, int pressure, struct error *err);
/* Likewise, but only clears stale results if that is known to be enough. */
int make_room(struct conversation *conversation, int pressure, struct error *err);
