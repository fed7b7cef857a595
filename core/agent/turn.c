/* The main conversation: resuming it, and one task from the user's words to the `end` event. */
#include "agent/answer.h"
#include "api/source.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

static void replay(void *context, json_object *event)
{
    struct agent *agent = context;
    conversation_apply(agent->main->conversation, event);
    if (event_is(event, "session")) /* approvals were given for the files of one workspace */
        agent->was_elsewhere = !text_is(json_string(event, "workspace"), agent->config->workspace);
    if (event_is(event, "decision") && !agent->was_elsewhere)
        policy_remember(agent->policy, json_get(event, "remembered"));
}

static struct model *open_model(const struct agent *agent, const char *name, struct error *err)
{
    scoped(model) struct model *model = model_open(agent->config, name, err);
    if (!model || !json_dig(agent->config->written, "limits", "cost") || model_is_priced(model))
        return take(model);
    error_set(err, FAULT_USAGE,
              "a limit on cost needs the prices of %s: give `prices: {input, output}` "
              "under its provider",
              model_name(model));
    config_blame(agent->config, "/limits/cost", err);
    return NULL;
}

static int announce(struct agent *agent, struct error *err)
{
    struct timestamp now = clock_timestamp();
    return thread_record(agent->main,
                         json_make("type", "session", "version", SESSION_FORMAT, "id",
                                   agent->session->id, "workspace", agent->config->workspace,
                                   "model", model_name(agent->main->model), "time", now.text),
                         err);
}

static int begin(struct agent *agent, const char *model, struct error *err)
{
    struct thread *thread = agent->main = allocate(sizeof *thread);
    thread_start(thread, agent, NULL);
    conversation_start(thread->conversation = allocate(sizeof *thread->conversation));
    /* A new session with no usable model leaves nothing behind. */
    if (agent->session->passing && !(thread->model = open_model(agent, model, err)))
        return -1;
    if (session_resume(agent->session, &(struct listener){ replay, agent }, &agent->front.listener,
                       err) < 0)
        return -1;
    if (!thread->model &&
        !(thread->model = open_model(agent, model ?: thread->conversation->model, err)))
        return -1;
    if (announce(agent, err) < 0)
        return -1;
    if (agent->was_elsewhere)
        event_notice(&agent->front.listener,
                     "this session last ran in another workspace; it goes on in %s",
                     agent->config->workspace);
    thread->system = prompt_make(agent, NULL);
    free(thread_offer(thread, &agent->offered, NULL));
    return 0;
}

int agent_begin(struct agent *agent, const char *model, struct error *err)
{
    if (agent->main || begin(agent, model, err) == 0)
        return 0;
    drop_thread(agent->main);
    free(take(agent->main));
    drop_log(&agent->session->log);
    return -1;
}

/* They may have run, so they are never run again. */
static int close_open_calls(struct thread *thread, struct error *err)
{
    for (struct lh_entry *first; (first = json_first_member(thread->conversation->open));) {
        event_notice(&thread->listener,
                     "a call to %s never finished; the model is told that its outcome "
                     "is unknown",
                     json_string(lh_entry_v(first), "name"));
        if (thread_record(thread, conversation_closing(lh_entry_v(first)), err) < 0)
            return -1;
    }
    return 0;
}

static char *with_inputs(struct agent *agent, const struct task *task, struct error *err)
{
    scoped(memory) char *folder = path_absolute(agent->session->folder, "input");
    if (!json_count(task->files))
        return text_copy(task->prompt);
    if (agent_add_inputs(agent, task->files, err) < 0)
        return NULL;
    const char *shown_as = sandbox_folder(agent->sandbox, "input", err);
    scoped(memory) char *inputs = shown_as ? inputs_describe(folder, shown_as) : NULL;
    return shown_as ? text_format("%s%s%s", task->prompt, inputs ? "\n\n" : "", inputs ?: "")
                    : NULL;
}

static int work(struct thread *thread, const struct task *task, struct error *err)
{
    struct agent *agent = thread->agent;
    if (thread->answer && tools_find(&agent->tools, thread->answer->tool.name))
        return fail_usage(
            err, "a plugin has a tool `final_answer`, a name that --schema needs; leave it out");
    scoped(memory) char *prefix =
        thread_offer(thread, &agent->offered, thread->answer ? &thread->answer->tool : NULL);
    scoped(memory) char *text = task->prompt ? with_inputs(agent, task, err) : NULL;
    if ((task->prompt && !text) || close_open_calls(thread, err) < 0 ||
        hooks_run(thread, "before", err) < 0)
        return -1;
    if (text &&
        thread_record(thread, json_make("type", "user", "text", text, "prefix", prefix), err) < 0)
        return -1;
    int status = loop_run(thread, err);
    if (status < 0 && cancel_check(agent->cancel, &(struct error){ 0 }) < 0)
        return -1;
    return hooks_run(thread, "after", status < 0 ? &(struct error){ 0 } : err) < 0 ? -1 : status;
}

static void set_outcome(json_object *end, const struct error *err)
{
    json_set(end, "status",
             err->fault == FAULT_LIMIT         ? "limit"
             : err->fault == FAULT_INTERRUPTED ? "interrupted"
                                               : "failed");
    json_set(end, "exit", (int)err->fault);
    json_set(end, "error", err->text);
}

static json_object *end_of(struct thread *thread, const struct turn *turn)
{
    scoped(json) json_object *spent = spending_to_json(&turn->spending);
    json_object *end = json_make("type", "end", "status", "done", "exit",
                                 turn->unanswered ? FAULT_REFUSED : FAULT_NONE, "session",
                                 thread->agent->session->id, "text", buffer_text(&thread->text),
                                 "pending", take(thread->pending));
    json_update(end, spent);
    return end;
}

json_object *agent_turn(struct agent *agent, const struct task *task)
{
    struct thread *thread = agent->main;
    struct turn turn = { 0 };
    scoped(final_answer) struct final_answer answer = { 0 };
    if (task->schema)
        final_answer_start(thread->answer = &answer, task->schema);
    clock_gettime(CLOCK_REALTIME_COARSE, &turn.started); /* the clock that files are stamped by */
    double seconds = json_number(json_get(agent->config->written, "limits"), "seconds", 0);
    agent->cancel->deadline = seconds > 0 ? clock_now() + seconds : 0;
    agent->turn = &turn;
    verify_inherit(thread);
    drop_buffer(&thread->text);

    struct error err = { 0 };
    int status = work(thread, task, &err);
    if (task->schema) /* prose must not pass for the answer */
        drop_buffer(&thread->text);
    json_object *end = end_of(thread, &turn);
    if (status < 0) {
        set_outcome(end, &err);
    } else if (task->schema && !json_has(end, "pending")) {
        json_object_object_add(end, "answer", json_object_get(answer.value));
        json_set(end, "text", json_dump(answer.value));
    }
    if ((status < 0 || json_has(end, "pending")) && json_get(agent->config->written, "verify"))
        json_set(end, "unverified", verify_is_due(agent));
    conversation_apply(thread->conversation, end);
    if ((session_append(agent->session, end, &err) < 0 || session_sync(agent->session, &err) < 0) &&
        status == 0)
        set_outcome(end, &err);

    agent->cancel->deadline = 0;
    agent->turn = NULL;
    thread->answer = NULL;
    free(thread_offer(thread, &agent->offered, NULL));
    event_emit(&agent->front.listener, json_object_get(end));
    return end;
}

int agent_import(struct agent *agent, json_object *given, struct error *err)
{
    scoped(json) json_object *event = given;
    if (session_append(agent->session, event, err) < 0)
        return -1;
    conversation_apply(agent->main->conversation, event);
    return 0;
}

json_object *agent_open_calls(const struct agent *agent)
{
    json_object *ids = json_object_new_array();
    json_each_member(id, call, agent->main->conversation->open)
        json_push(ids, id);
    return ids;
}

int agent_set_model(struct agent *agent, const char *name, struct error *err)
{
    struct model *model = open_model(agent, name, err);
    if (!model)
        return -1;
    drop_model(&agent->main->model);
    agent->main->model = model;
    return announce(agent, err);
}

const struct model *agent_model(const struct agent *agent)
{
    return agent->main ? agent->main->model : NULL;
}

int agent_compact(struct agent *agent, struct error *err)
{
    return compact(agent->main, 0, err);
}

int agent_reset(struct agent *agent, struct error *err)
{
    return thread_record(agent->main, json_make("type", "reset"), err);
}

json_object *agent_usage(const struct agent *agent)
{
    json_object *usage = spending_to_json(&agent->main->conversation->spending);
    json_set(usage, "context", context_estimate(agent->main));
    if (model_window(agent->main->model))
        json_set(usage, "window", model_window(agent->main->model));
    return usage;
}
