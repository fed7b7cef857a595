/* The agent loop: ask the model, run its calls, and go round until it has an answer. */
#include "agent/answer.h"
#include "agent/thread.h"
#include "base/file.h"
#include "base/text.h"

enum { OVERFLOW_LIMIT = 3 };

static int check_limits(const struct agent *agent, struct error *err)
{
    const struct spending *spent = &agent->turn->spending;
    const struct {
        const char *name;
        double used;
    } limits[] = { { "rounds", (double)spent->rounds },
                   { "tokens", (double)spending_tokens(spent) },
                   { "cost", spent->cost } };
    for (size_t i = 0; i < countof(limits); i++) {
        double most = json_number(json_get(agent->config->written, "limits"), limits[i].name, 0);
        if (most > 0 && limits[i].used >= most)
            return fail_as(err, FAULT_LIMIT, "the limit on %s was reached (limits.%s: %.10g)",
                           limits[i].name, limits[i].name, most);
    }
    return cancel_check(agent->cancel, err);
}

static json_object *ask_model(struct thread *thread, struct error *err)
{
    struct agent *agent = thread->agent;
    const struct conversation *conversation = thread->conversation;
    scoped(memory) char *images = path_absolute(agent->session->folder, "images");
    bool overflow = false;
    for (int overflows = 0; overflows <= OVERFLOW_LIMIT; overflows++) {
        if ((overflow || context_is_tight(thread)) && compact(thread, overflows, err) < 0)
            return NULL;
        struct request request = { .system = thread->system,
                                   .tools = &thread->offered,
                                   .messages = conversation->messages,
                                   .edition = conversation->edition,
                                   .unsigned_before = conversation->unsigned_before,
                                   .image_folder = images,
                                   .cache_key = agent->session->id };
        event_emit(&thread->listener,
                   json_make("type", "request", "round", agent->turn->spending.rounds + 1));
        json_object *reply =
            model_ask(thread->model, &request, &thread->listener, agent->cancel, &overflow, err);
        if (reply || !overflow)
            return reply;
    }
    error_set(err, FAULT_LIMIT, "compaction makes no progress: %s", err->text);
    return NULL;
}

/* Each call gets a result, even when the work stops partway. */
static int run_calls(struct thread *thread, json_object *calls, struct error *err)
{
    int status = 0;
    json_each(call, calls) {
        const struct tool *tool = tools_find(&thread->offered, json_string(call, "name"));
        if (status == 0 && tool && !tool->run && !json_has(call, "cut")) {
            thread->pending = thread->pending ?: json_object_new_array();
            json_push(thread->pending, json_object_get(call));
        } else if (status == 0) {
            scoped(json) json_object *result = dispatch(thread, call, &(enum fault){ 0 }, err);
            status = result ? cancel_check(thread->agent->cancel, err) : -1;
        } else {
            json_object *skipped = conversation_closing(call);
            json_set(skipped, "error", "not run: the turn was stopped");
            thread_record(thread, skipped, &(struct error){ 0 });
        }
    }
    if (status == 0 && thread->lapses.stuck)
        return fail_as(err, FAULT_LIMIT, "%s", thread->lapses.stuck);
    return status;
}

/* 1 when the work is done, 0 to go round again. */
static int act_on(struct thread *thread, json_object *reply, struct error *err)
{
    json_object *calls = json_get(reply, "calls");
    if (text_is(json_string(reply, "stop"), "refusal"))
        return fail(err, "the model refused to go on; put the task another way");
    if (run_calls(thread, calls, err) < 0)
        return -1;
    if (thread->pending)
        return 1;
    int status = json_count(calls) ? 0 : lapse_check_answer(thread, reply, err);
    if (thread->answer && (status == 1 || json_count(calls)))
        status = answer_settle(thread, calls, err);
    return status == 1 && !thread->parent ? verify_work(thread, err) : status;
}

int loop_run(struct thread *thread, struct error *err)
{
    int status = 0;
    drop_lapses(&thread->lapses);
    for (bool continues = false; status == 0;) {
        scoped(json) json_object *reply =
            check_limits(thread->agent, err) < 0 ? NULL : ask_model(thread, err);
        if (!reply || thread_record(thread, json_object_get(reply), err) < 0)
            return -1;
        if (!continues)
            drop_buffer(&thread->text);
        continues = text_is(json_string(reply, "stop"), "length") && !json_has(reply, "calls");
        status = lapse_continue(thread, reply, err) ?: act_on(thread, reply, err);
    }
    return status < 0 ? -1 : 0;
}
