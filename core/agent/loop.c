/* The agent loop: ask the model, run its calls, and go round until it has an answer. */
#include "agent/compact.h"
#include "agent/dispatch.h"
#include "agent/metering.h"
#include "agent/modes.h"
#include "api/strand.h"
#include "base/file.h"

enum { OVERFLOW_LIMIT = 3, EMPTY_LIMIT = 3 };

static int check_limits(const struct agent *agent, struct error *err)
{
    const struct spending *spent = &agent->turn.spending;
    const struct limits *most = &agent->config->limits;
    const struct {
        const char *name;
        double used, most;
    } limits[] = { { "rounds", (double)(spent->rounds + agent->turn.asking), (double)most->rounds },
                   { "tokens", (double)spending_tokens(spent), (double)most->tokens },
                   { "cost", spent->cost, most->cost } };
    for (size_t i = 0; i < countof(limits); i++)
        if (limits[i].most > 0 && limits[i].used >= limits[i].most)
            return fail_as(err, FAULT_LIMIT, "the limit on %s was reached (limits.%s: %.10g)",
                           limits[i].name, limits[i].name, limits[i].most);
    return cancel_check(agent->options.cancel, err) ?: strand_check(err);
}

/* Reasoning is signed over the tools too, so the history must learn when they change. */
static int note_tools(struct conversation *conversation, struct error *err)
{
    struct history *history = &conversation->history;
    const char *digest = conversation_digest(conversation);
    history->prefix = history->prefix ?: text_copy(digest);
    if (text_is(digest, history->prefix))
        return 0;
    return conversation_record(
        conversation,
        json_make("type", "tools", "prefix", digest, "count", conversation->offered.count), err);
}

static int tell_of_restart(struct conversation *conversation, struct error *err)
{
    bool *is_due = &conversation->agent->toolbox.renewal.has_restarted;
    if (!*is_due || conversation->parent)
        return 0;
    *is_due = false;
    return conversation_tell(conversation, "policy", err,
                             "The policy has changed, so the sandbox was started afresh. Programs "
                             "from before that have ended, and their state and /tmp may be gone.");
}

static int prepare_round(struct conversation *conversation, struct error *err)
{
    struct agent *agent = conversation->agent;
    if (metering_admit(conversation, err) < 0 || tell_of_restart(conversation, err) < 0)
        return -1;
    if (!conversation->parent)
        mode_end_leftovers(&agent->toolbox);
    each_hook(hook, agent, before_round)
        if (hook->table->before_round(hook->state, conversation, err) < 0)
            return -1;
    conversation_renew(conversation);
    return note_tools(conversation, err);
}

static json_object *ask_model(struct conversation *conversation, struct error *err)
{
    struct agent *agent = conversation->agent;
    const struct history *history = &conversation->history;
    scoped(memory) char *images = path_absolute(agent->session->folder, "images");
    if (prepare_round(conversation, err) < 0)
        return NULL;
    bool overflow = false;
    for (int overflows = 0; overflows <= OVERFLOW_LIMIT; overflows++) {
        if (!agent->turn.lacks_tools && (overflow || context_is_tight(conversation)) &&
            (make_room(conversation, overflows, err) < 0 || prepare_round(conversation, err) < 0))
            return NULL;
        struct request request = { .system = conversation->system,
                                   .tools = &conversation->offered,
                                   .messages = history->messages,
                                   .edition = history->edition,
                                   .unsigned_before = history->unsigned_before,
                                   .image_folder = images,
                                   .cache_key = agent->session->id };
        event_emit(&conversation->listener,
                   json_make("type", "request", "round",
                             agent->turn.spending.rounds + agent->turn.asking));
        json_object *reply =
            metering_ask(conversation, &request, &conversation->listener, &overflow, err);
        agent->turn.is_too_long = !reply && overflow && agent->turn.lacks_tools;
        if (reply || !overflow || agent->turn.is_too_long)
            return reply;
    }
    error_set(err, FAULT_LIMIT, "compaction makes no progress: %s", err->text);
    return NULL;
}

/* Those of the app's own tools are left pending. */
static int run_calls(struct conversation *conversation, json_object *calls, struct error *err)
{
    scoped(json) json_object *ours = json_object_new_array();
    json_each(call, calls) {
        const struct tool *tool = tools_find(&conversation->offered, json_string(call, "name"));
        bool is_pending = tool && !tool->start && !json_has(call, "cut");
        if (is_pending && !conversation->pending)
            conversation->pending = json_object_new_array();
        json_push(is_pending ? conversation->pending : ours, json_object_get(call));
    }
    if (calls_run(conversation, ours, err) == 0)
        return 0;
    scoped(json) json_object *unrun = take(conversation->pending);
    json_each(call, unrun) {
        scoped(flight) struct flight *flight = flight_make(conversation, call);
        flight_land(flight, &(struct error){ 0 });
    }
    return -1;
}

static bool is_cut_text(json_object *reply)
{
    return text_is(json_string(reply, "stop"), "length") && !json_has(reply, "calls");
}

/* Join a reply's text to what came before it was cut off. */
static int join_text(struct buffer *text, json_object *reply, struct error *err)
{
    const char *more = json_string(reply, "text") ?: "";
    bool is_again = reply_starts_over(buffer_text(text), more);
    if (is_again)
        drop_buffer(text);
    buffer_add_text(text, more);
    if (is_again && is_cut_text(reply))
        return fail_as(err, FAULT_LIMIT,
                       "the reply was cut off at the output limit, and the model starts it again "
                       "instead of going on; raise max_output_tokens, or ask for less");
    return 0;
}

/* For a reply with no calls: 1 if it is whole, 0 if the model has been asked for more. */
static int check_text(struct conversation *conversation, json_object *reply, int *empties,
                      struct error *err)
{
    bool is_cut = is_cut_text(reply);
    bool is_empty = text_is_blank(is_cut ? json_string(reply, "text") : conversation->text.bytes);
    if (is_empty && ++*empties == EMPTY_LIMIT)
        return fail(err, "the model gave %d empty replies; %s", *empties,
                    is_cut ? "raise max_output_tokens" : "try again, or try another model");
    if (is_cut)
        return conversation_tell(conversation, "length", err,
                                 "Your reply was cut off at the output limit. "
                                 "Continue from exactly where it stopped.");
    if (is_empty)
        return conversation_tell(conversation, "empty", err,
                                 "Your reply was empty. If work remains, call a tool now. "
                                 "Otherwise give your answer.");
    return 1;
}

/* 1 when the work is done, 0 to go round again. */
static int act_on(struct conversation *conversation, json_object *reply, int *empties,
                  struct error *err)
{
    json_object *calls = json_get(reply, "calls");
    if (text_is(json_string(reply, "stop"), "refusal"))
        return fail(err, "the model refused to go on; put the task another way");
    conversation->is_answered = false;
    if (run_calls(conversation, calls, err) < 0)
        return -1;
    if (conversation->pending)
        return 1;
    *empties = calls ? 0 : *empties;
    int status = calls ? conversation->is_answered : check_text(conversation, reply, empties, err);
    each_hook(hook, conversation->agent, before_stop)
        status =
            status == 1 ? hook->table->before_stop(hook->state, conversation, reply, err) : status;
    return status;
}

int conversation_work(struct conversation *conversation, struct error *err)
{
    int status = 0, empties = 0;
    for (bool continues = false; status == 0;) {
        if (check_limits(conversation->agent, err) < 0)
            return -1;
        conversation->agent->turn.asking++;
        scoped(json) json_object *reply = ask_model(conversation, err);
        conversation->agent->turn.asking--;
        if (!reply || conversation_record(conversation, json_object_get(reply), err) < 0)
            return -1;
        if (!continues)
            drop_buffer(&conversation->text);
        if (join_text(&conversation->text, reply, err) < 0)
            return -1;
        continues = is_cut_text(reply);
        status = act_on(conversation, reply, &empties, err);
    }
    return status < 0 ? -1 : 0;
}
