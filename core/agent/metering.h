/* The policy's say in each request to a model. */
#pragma once
#include "agent/conversation.h"

/* Whether the policy, as it is by now, lets the conversation ask its model once more. */
int metering_admit(struct conversation *conversation, struct error *err);
/* As model_ask, with the reply counted and priced as the policy says. */
json_object *metering_ask(struct conversation *conversation, const struct request *request,
                          const struct listener *listener, bool *overflow, struct error *err);
/* Add to the spending a reply that is not recorded. */
void metering_discard(struct conversation *conversation, json_object *reply);
