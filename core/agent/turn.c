#include "agent/turn.h"

#include "api/source.h"
#include "base/clock.h"
#include "base/file.h"

struct replay {
    struct common *common;
    bool was_elsewhere; /* approvals were given for the files of one workspace */
};

static void replay_event(void *context, json_object *event)
{
    struct replay *replay = context;
    struct common *common = replay->common;
    conversation_absorb(common, event);
    if (event_is(event, "session"))
        replay->was_elsewhere =
            !text_is(json_string(event, "workspace"), common->config->workspace);
    if (event_is(event, "decision") && !replay->was_elsewhere)
        policy_remember(common->toolbox.policy, json_get(event, "remembered"));
}

int turn_announce(struct common *common, struct error *err)
{
    struct timestamp now = clock_timestamp();
    return conversation_record(common->main,
                               json_make("type", "session", "version", SESSION_FORMAT, "id",
                                         common->session->id, "workspace",
                                         common->config->workspace, "model",
                                         common->main->model->name, "time", now.text),
                               err);
}

static int resume(struct common *common, const char *model, struct error *err)
{
    struct conversation *main = common->main;
    struct replay replay = { .common = common };
    /* A new session with no usable model leaves nothing behind. */
    if (common->session->passing && conversation_set_model(main, model, err) < 0)
        return -1;
    if (session_resume(common->session, &(struct listener){ replay_event, &replay },
                       &main->listener, err) < 0 ||
        (!main->model && conversation_set_model(main, model ?: main->history.model, err) < 0) ||
        turn_announce(common, err) < 0)
        return -1;
    if (replay.was_elsewhere)
        event_notice(&main->listener,
                     "this session last ran in another workspace; it goes on in %s",
                     common->config->workspace);
    conversation_set_system(main, NULL);
    free(conversation_offer(main, &common->toolbox.offered));
    return 0;
}

int turn_begin_session(struct common *common, const char *model, struct error *err)
{
    common->main = conversation_make(common, NULL);
    if (resume(common, model, err) == 0)
        return 0;
    drop_conversation(&common->main);
    drop_log(&common->session->log);
    return -1;
}

int turn_add_inputs(struct common *common, json_object *sources, struct error *err)
{
    scoped(memory) char *folder = path_absolute(common->session->folder, "input");
    if (!json_count(sources))
        return 0;
    return fetch_inputs(common->config, sources, folder, &common->options.listener,
                        common->options.cancel, err);
}

/* They may have run, so they are never run again. */
static int close_open_calls(struct conversation *main, struct error *err)
{
    for (struct lh_entry *first; (first = json_first_member(main->history.open));) {
        event_notice(&main->listener,
                     "a call to %s never finished; the model is told that its outcome is unknown",
                     json_string(lh_entry_v(first), "name"));
        if (conversation_record(main, history_closing(lh_entry_v(first)), err) < 0)
            return -1;
    }
    return 0;
}

static char *text_with_inputs(struct common *common, json_object *prompt, struct error *err)
{
    const char *text = json_string(prompt, "text") ?: "";
    if (!json_count(json_get(prompt, "files")))
        return text_copy(text);
    if (turn_add_inputs(common, json_get(prompt, "files"), err) < 0)
        return NULL;
    scoped(memory) char *folder = path_absolute(common->session->folder, "input");
    const char *shown_as = sandbox_folder(common->toolbox.sandbox, "input", err);
    scoped(memory) char *inputs = shown_as ? inputs_describe(folder, shown_as) : NULL;
    return shown_as ? text_format("%s%s%s", text, inputs ? "\n\n" : "", inputs ?: "") : NULL;
}

static int work(struct common *common, json_object *prompt, struct error *err)
{
    struct conversation *main = common->main;
    bool has_text = json_string(prompt, "text") || json_count(json_get(prompt, "files"));
    scoped(memory) char *text = has_text ? text_with_inputs(common, prompt, err) : NULL;
    if ((has_text && !text) || close_open_calls(main, err) < 0)
        return -1;
    each_hook(hook, common->hooks, turn_start)
        if (hook->table->turn_start(hook->state, main, prompt, err) < 0)
            return -1;
    scoped(memory) char *prefix = conversation_offer(main, &common->toolbox.offered);
    if (text && conversation_record(main, json_make("type", "user", "text", text, "prefix", prefix),
                                    err) < 0)
        return -1;
    return conversation_work(main, err);
}

/* The first failure is the one that is told. */
static void note_failure(json_object *end, const struct error *err)
{
    if (json_has(end, "error"))
        return;
    json_set(end, "status",
             err->fault == FAULT_LIMIT         ? "limit"
             : err->fault == FAULT_INTERRUPTED ? "interrupted"
                                               : "failed");
    json_set(end, "exit", (int)err->fault);
    json_set(end, "error", err->text);
}

static json_object *end_of(struct common *common)
{
    scoped(json) json_object *spent = spending_to_json(&common->turn.spending);
    json_object *end = json_make("type", "end", "status", "done", "exit",
                                 common->turn.unanswered ? FAULT_REFUSED : FAULT_NONE, "session",
                                 common->session->id, "text", conversation_text(common->main),
                                 "pending", take(common->main->pending));
    json_update(end, spent);
    return end;
}

json_object *turn_run(struct common *common, json_object *prompt)
{
    struct conversation *main = common->main;
    double seconds = common->config->limits.seconds;
    common->options.cancel->deadline = seconds > 0 ? clock_now() + seconds : 0;
    common->turn = (struct turn){ 0 };
    clock_gettime(CLOCK_REALTIME_COARSE, &common->turn.started); /* as files are stamped */
    drop_buffer(&main->text);

    struct error err = { 0 };
    int status = work(common, prompt, &err);
    json_object *end = end_of(common);
    if (status < 0)
        note_failure(end, &err);
    for (size_t i = common->hooks.count; i--;) {
        const struct hook *hook = &common->hooks.items[i];
        if (hook->table->turn_end && hook->table->turn_end(hook->state, main, end, &err) < 0)
            note_failure(end, &err);
    }
    conversation_absorb(common, end);
    if (session_append(common->session, end, &err) < 0 || session_sync(common->session, &err) < 0)
        note_failure(end, &err);

    common->options.cancel->deadline = 0;
    common->turn.may_have_written = false;
    main->answer_tool.name = NULL;
    free(conversation_offer(main, &common->toolbox.offered));
    event_emit(&main->listener, json_object_get(end));
    return end;
}
