#include "serve/desk.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "serve/hub.h"

enum { HELD_BYTES = 4 << 20, RECALL_BYTES = 8 << 20, STACK_SIZE = 2 << 20, JOB_NICENESS = 15 };

static void wait_until(struct desk *desk, double deadline)
{
    struct timespec until = { (time_t)deadline,
                              (long)((deadline - (double)(time_t)deadline) * 1e9) };
    pthread_cond_clockwait(&desk->changed, &desk->lock, CLOCK_MONOTONIC, &until);
}

/* ---- Events ---- */

static void forget_older_half(struct desk *desk)
{
    size_t gone = 0;
    for (; desk->bytes > HELD_BYTES / 2 && gone + 1 < desk->count; gone++) {
        desk->bytes -= strlen(desk->events[gone].text) + sizeof(struct told);
        desk->forgotten_id = desk->events[gone].id;
        free(desk->events[gone].text);
    }
    memmove(desk->events, desk->events + gone, (desk->count -= gone) * sizeof *desk->events);
}

/* The desk is free from the moment that a client can see the end. */
static void tell(struct desk *desk, json_object *event, bool is_end)
{
    size_t appended = desk->agent ? agent_session(desk->agent)->appended : 0,
           fresh = appended - desk->appended;
    char *text = text_copy(json_dump(event));
    desk->appended = appended;
    pthread_mutex_lock(&desk->lock);
    desk->last_id = fresh ? (desk->last_id / IDS_PER_RECORD + (int64_t)fresh) * IDS_PER_RECORD
                          : desk->last_id + 1;
    append(desk->events, desk->count) = (struct told){ desk->last_id, text, is_end };
    /* An OpenAI client cannot rejoin, so its text waits for it, however slowly it reads. */
    if ((desk->bytes += strlen(text) + sizeof(struct told)) > HELD_BYTES && !desk->chat)
        forget_older_half(desk);
    desk->is_busy &= !is_end;
    pthread_cond_broadcast(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
}

static void on_event(void *context, json_object *event)
{
    struct desk *desk = context;
    if (event_is(event, "approval") && !desk->can_ask)
        send_answer(desk->agent, json_string(event, "id"), "nobody", NULL);
    else if (!event_is(event, "end") && (!desk->screen || desk->screen(desk, event)))
        tell(desk, event, false);
}

bool desk_next(struct desk *desk, int64_t after, double seconds, struct told *event)
{
    double deadline = clock_now() + seconds;
    pthread_mutex_lock(&desk->lock);
    while ((!desk->count || desk->last_id <= after) && clock_now() < deadline)
        wait_until(desk, deadline);
    size_t index = 0;
    for (size_t end = desk->count; index < end;) {
        size_t middle = (index + end) / 2;
        if (desk->events[middle].id > after)
            end = middle;
        else
            index = middle + 1;
    }
    bool is_there = index < desk->count;
    if (is_there)
        *event = (struct told){ desk->events[index].id, text_copy(desk->events[index].text),
                                desk->events[index].is_end };
    pthread_mutex_unlock(&desk->lock);
    return is_there;
}

struct recall {
    int64_t id, after, until;
    size_t bytes;
    void (*each)(void *context, const struct told *event);
    void *context;
};

static void recall_record(void *context, json_object *event)
{
    struct recall *recall = context;
    if (event_is(event, "damage") || (recall->id += IDS_PER_RECORD) <= recall->after ||
        recall->id > recall->until || recall->bytes > RECALL_BYTES)
        return;
    const char *text = json_dump(event);
    recall->each(recall->context,
                 &(struct told){ recall->id, (char *)text, event_is(event, "end") });
    recall->bytes += strlen(text);
    recall->after = recall->id;
}

static void read_log(const struct desk *desk, struct recall *recall)
{
    struct error
        ignored; /* a session with no log has no events, and a turn reports any other fault */
    scoped(memory) char *folder = session_find(desk->id, &ignored);
    if (folder)
        session_read(folder, &(struct listener){ recall_record, recall }, NULL, &ignored);
}

void desk_recall(struct desk *desk, int64_t *after,
                 void (*each)(void *context, const struct told *event), void *context)
{
    pthread_mutex_lock(&desk->lock);
    struct recall recall = { 0, *after, desk->forgotten_id, 0, each, context };
    pthread_mutex_unlock(&desk->lock);
    if (recall.after >= recall.until)
        return;
    read_log(desk, &recall);
    *after = recall.bytes > RECALL_BYTES ? recall.after : recall.until;
}

/* ---- The agent ---- */

/* Gives the one that was there. */
static struct agent *swap_agent(struct desk *desk, struct agent *agent)
{
    pthread_mutex_lock(&desk->lock);
    struct agent *old = desk->agent;
    desk->agent = agent;
    pthread_mutex_unlock(&desk->lock);
    return old;
}

int desk_wake(struct desk *desk, bool converses, struct error *err)
{
    struct agent_options options = { .listener = { on_event, desk },
                                     .answerer = "http",
                                     .approval_seconds = desk->hub->settings.approval_seconds,
                                     .cancel = &desk->cancel,
                                     .session = desk->id,
                                     .yes = desk->hub->yes };
    if (!desk->agent)
        swap_agent(desk, agent_open(desk->config, &options, err));
    if (!desk->agent)
        return -1;
    return converses ? begin_conversation(desk->agent, desk->hub->model, err) : 0;
}

void desk_rest(struct desk *desk)
{
    drop_agent(&(struct agent *){ swap_agent(desk, NULL) });
    desk->appended = 0;
}

bool desk_answer(struct desk *desk, const char *call, const char *choice, const char *reason)
{
    pthread_mutex_lock(&desk->lock);
    bool was_waiting = desk->agent && send_answer(desk->agent, call, choice, reason);
    pthread_mutex_unlock(&desk->lock);
    return was_waiting;
}

/* ---- Jobs ---- */

json_object *message_job(struct desk *desk, json_object *request, struct error *err)
{
    json_object *end = NULL;
    desk->can_ask = true;
    if (desk_wake(desk, true, err) == 0)
        agent_do(desk->agent,
                 json_make("type", "prompt", "text", json_string(request, "text"), "schema",
                           json_object_get(json_get(request, "schema"))),
                 &end, err);
    return end;
}

json_object *command_job(struct desk *desk, json_object *request, struct error *err)
{
    double seconds = json_number(request, "seconds", desk->config->limits.tool_seconds);
    scoped(json) json_object *outcome = NULL;
    if (desk_wake(desk, false, err) < 0 ||
        agent_do(desk->agent,
                 json_make("type", "exec", "command", json_string(request, "command"), "seconds",
                           seconds),
                 &outcome, err) < 0)
        return NULL;
    json_object *result = json_object_get(json_get(outcome, "result"));
    return json_make("type", "end", "status", json_flag(result, "ok", false) ? "done" : "failed",
                     "session", desk->id, "result", result);
}

struct work {
    struct desk *desk;
    job_fn *run;
    json_object *request;
};

static void *do_job(void *context)
{
    scoped(memory) struct work *job = context;
    struct desk *desk = job->desk;
    struct error err;
    /* For this thread and its sandbox alone, so that requests are answered ahead of the work. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), JOB_NICENESS);
    scoped(json) json_object *request = job->request;
    scoped(json) json_object *end =
        job->run(desk, request, &err)
            ?: json_make("type", "end", "status", "failed", "exit", (int)err.fault, "session",
                         desk->id, "text", "", "error", err.text);
    hub_count_job(desk->hub, -1);
    tell(desk, end, true);
    hub_release(desk);
    return NULL;
}

int desk_start(struct desk *desk, job_fn *run, json_object *request, int64_t *after,
               struct error *err)
{
    pthread_mutex_lock(&desk->lock);
    bool was_busy = desk->is_busy, is_deleted = desk->is_doomed;
    *after = desk->last_id;
    if (!was_busy && !is_deleted) {
        desk->is_busy = true;
        cancel_reset(&desk->cancel);
    }
    pthread_mutex_unlock(&desk->lock);
    if (is_deleted)
        return fail_usage(err, "the session `%s` is deleted", desk->id);
    if (was_busy)
        return fail_as(err, FAULT_REFUSED,
                       "the session is busy; wait for its `end` event, or interrupt it");

    struct work *job = allocate(sizeof *job);
    *job = (struct work){ desk, run, json_copy(request) };
    hub_hold(desk);
    hub_count_job(desk->hub, 1);
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&detached, STACK_SIZE);
    if (pthread_create(&(pthread_t){ 0 }, &detached, do_job, job))
        do_job(job); /* with no thread to spare, the client waits for the whole */
    pthread_attr_destroy(&detached);
    return 0;
}

bool desk_is_busy(struct desk *desk)
{
    pthread_mutex_lock(&desk->lock);
    bool is_busy = desk->is_busy;
    pthread_mutex_unlock(&desk->lock);
    return is_busy;
}

void desk_interrupt(struct desk *desk)
{
    pthread_mutex_lock(&desk->lock);
    if (desk->is_busy)
        cancel_request(&desk->cancel);
    pthread_mutex_unlock(&desk->lock);
}

/* The workspace goes last: while it is there the session exists, and can be deleted again. */
static int remove_stored(struct desk *desk, struct error *err)
{
    desk_rest(desk);
    scoped(memory) char *folder = session_find(desk->id, err);
    if (!folder && errno != ENOENT)
        return fail(err, "cannot reach its log: %m");
    if (folder &&
        (session_check_free(desk->id, err) < 0 || shipped_modules.sandbox->stop(folder, err) < 0 ||
         session_remove(desk->id, err) < 0))
        return -1;
    return folder_remove(desk->config->workspace, err);
}

int desk_delete(struct desk *desk, struct error *err)
{
    pthread_mutex_lock(&desk->lock);
    desk->is_doomed = true; /* so no other job starts */
    while (desk->is_busy) {
        cancel_request(&desk->cancel);
        pthread_cond_wait(&desk->changed, &desk->lock);
    }
    desk->is_busy = true;
    pthread_mutex_unlock(&desk->lock);

    int status = remove_stored(desk, err);
    pthread_mutex_lock(&desk->lock);
    desk->is_doomed = status == 0;
    desk->is_busy = false;
    pthread_cond_broadcast(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
    return status < 0 ? fail_within(err, "the session `%s` is not wholly deleted: ", desk->id) : 0;
}

struct desk *desk_open(struct hub *hub, const char *id, struct config *config, struct error *err)
{
    struct desk *desk = allocate(sizeof *desk);
    *desk = (struct desk){ text_copy(id),
                           hub,
                           .config = config,
                           .cancel.fd = -1,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER };
    struct recall counting = { .after = INT64_MAX };
    read_log(desk, &counting);
    desk->last_id = desk->forgotten_id = counting.id;
    if (cancel_open(&desk->cancel, err) == 0)
        return desk;
    desk_close(desk);
    return NULL;
}

void desk_close(struct desk *desk)
{
    drop_agent(&desk->agent);
    drop_chat(&desk->chat);
    drop_config(&desk->config);
    drop_cancel(&desk->cancel);
    for (size_t i = 0; i < desk->count; i++)
        free(desk->events[i].text);
    free(desk->events);
    free(desk->id);
    free(desk);
}
