#include "agent/metering.h"

#include "agent/renewal.h"

enum { BYTES_PER_TOKEN = 3 }; /* on the low side, so that a guess errs towards the limit */

int metering_admit(struct conversation *conversation, struct error *err)
{
    struct agent *agent = conversation->agent;
    renewal_take_up(&agent->toolbox);
    const struct policy *policy = agent->toolbox.policy;
    const struct spending *turn = &agent->turn.spending,
                          *session = agent->main ? &agent->main->history.spending : turn;
    if (renewal_check(&agent->toolbox, err) < 0 ||
        policy_admit_model(policy, agent->config, conversation->model, err) < 0 ||
        policy_admit_spending(policy, "session", spending_tokens(session), session->cost, err) < 0)
        return -1;
    const struct meter *meter = &agent->options.meter;
    bool is_priced = conversation->model->is_priced || conversation->model->prices;
    if (meter->admit && meter->admit(meter->context, is_priced, err) < 0)
        return -1;
    return policy_admit_spending(policy, "turn", spending_tokens(turn), turn->cost, err);
}

/* A server may report no usage, or have been asked not to. */
static void guess_usage(struct conversation *conversation, const struct request *request,
                        json_object *reply)
{
    struct spending counted = { 0 };
    spending_add(&counted, reply);
    if (spending_tokens(&counted) || json_has(reply, "from"))
        return;
    size_t size =
        request->tools ? conversation_prefix(conversation)->length : strlen(request->system ?: "");
    json_each(message, request->messages)
        size += message_size(message);
    json_set(reply, "usage",
             json_make("input", size / BYTES_PER_TOKEN, "output",
                       message_size(reply) / BYTES_PER_TOKEN, "cache_read", 0, "cache_write", 0));
    json_set(reply, "estimated", (bool)true);
}

static void count(struct conversation *conversation, const struct request *request,
                  json_object *reply)
{
    struct model *model = conversation->model;
    const struct meter *meter = &conversation->agent->options.meter;
    if (model->is_metered || meter->admit)
        guess_usage(conversation, request, reply);
    json_object *prices = model->prices ?: json_get(model->settings, "prices");
    if (prices && (model->prices || json_has(reply, "estimated")))
        json_set(reply, "cost", usage_cost(json_get(reply, "usage"), prices));
    if (meter->count)
        meter->count(meter->context, reply);
}

void metering_discard(struct conversation *conversation, json_object *reply)
{
    struct agent *agent = conversation->agent;
    spending_add(&agent->turn.spending, reply);
    if (agent->main)
        spending_add(&agent->main->history.spending, reply);
}

json_object *metering_ask(struct conversation *conversation, const struct request *request,
                          const struct listener *listener, bool *overflow, struct error *err)
{
    scoped(json) json_object *discarded = NULL;
    struct request watched = *request;
    watched.discarded = &discarded;
    json_object *reply = model_ask(conversation->model, &watched, listener,
                                   conversation_cancel(conversation), overflow, err);
    if (discarded) {
        count(conversation, request, discarded);
        metering_discard(conversation, discarded);
    }
    /* Else a request that is broken off just before its end would cost nothing. */
    bool is_owed =
        !reply && conversation->agent->options.meter.admit && err->fault == FAULT_INTERRUPTED;
    scoped(json) json_object *unheard = is_owed ? json_make("type", "assistant") : NULL;
    if (reply || unheard)
        count(conversation, request, reply ?: unheard);
    return reply;
}
