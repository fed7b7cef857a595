/* `rein batch`: one session for each line of a file, several at a time. */
#include <pthread.h>

#include "agent/agent.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "serve/batch/batch.h"
#include "serve/flags.h"

enum {
    JOB_LIMIT = 1000,
    SHARD_LIMIT = 100000,
    RESULT_LIMIT = 64 << 20,
    BAR_WIDTH = 30,
    TOO_MANY_REQUESTS = 429
};

struct batch {
    const struct launch *launch;
    const char *path, *out;
    pthread_mutex_t lock; /* over the rest, the launch's config and stderr */
    json_object *tasks;   /* this shard's */
    size_t next, done, kept, failed;
    double quiet_until;   /* after a rate limit, no task sends a request before this */
    json_object *notices; /* each is told once */
    long working;
};

struct worker {
    struct batch *batch;
    struct cancel cancel; /* its own, since each turn sets a deadline on it */
    pthread_t thread;
};

static void draw_progress(const struct batch *batch, bool is_last)
{
    size_t total = json_count(batch->tasks), settled = batch->done + batch->kept + batch->failed;
    bool is_live = isatty(STDERR_FILENO);
    if (is_live)
        fprintf(stderr, "\r\033[K[%-*.*s] ", BAR_WIDTH,
                (int)(total ? settled * BAR_WIDTH / total : 0), "##############################");
    if (is_live || is_last)
        fprintf(stderr, "%zu/%zu: %zu done, %zu already done, %zu failed%s", settled, total,
                batch->done, batch->kept, batch->failed, is_last ? "\n" : "");
}

static void say(struct batch *batch, const char *place, const char *text)
{
    pthread_mutex_lock(&batch->lock);
    fputs(isatty(STDERR_FILENO) ? "\r\033[K" : "", stderr);
    text_print(stderr, "%s: %s\n", place, text);
    pthread_mutex_unlock(&batch->lock);
}

static void on_event(void *context, json_object *event)
{
    struct worker *worker = context;
    struct batch *batch = worker->batch;
    pthread_mutex_lock(&batch->lock);
    double until = clock_now() + json_number(event, "seconds", 0),
           wait = batch->quiet_until - clock_now();
    if (event_is(event, "retry") && json_int(event, "status", 0) == TOO_MANY_REQUESTS &&
        until > batch->quiet_until)
        batch->quiet_until = until;
    bool is_news =
        event_is(event, "notice") && !json_has(batch->notices, json_string(event, "text"));
    if (is_news)
        json_set(batch->notices, json_string(event, "text"), (bool)true);
    pthread_mutex_unlock(&batch->lock);
    if (is_news)
        say(batch, "rein", json_string(event, "text"));
    if (event_is(event, "request") && wait > 0)
        cancel_sleep(&worker->cancel, wait, &(struct error){ 0 });
}

static json_object *attempt(struct worker *worker, json_object *task, const char *workspace,
                            struct error *err)
{
    const struct flags *flags = worker->batch->launch->flags;
    if (folder_remove(workspace, err) < 0 || folder_make(workspace, err) < 0)
        return NULL;
    pthread_mutex_lock(&worker->batch->lock);
    scoped(config) struct config *config = config_copy(worker->batch->launch->config, workspace);
    pthread_mutex_unlock(&worker->batch->lock);

    const char *schema_path =
        json_has(task, "schema") ? json_string(task, "schema") : flags_value(flags, "schema");
    scoped(json) json_object *schema = schema_path ? answer_schema_load(schema_path, err)
                                                   : json_object_get(json_get(task, "schema"));
    struct agent_options options = { .front.listener = { on_event, worker },
                                     .cancel = &worker->cancel,
                                     .yes = flags_count(flags, "yes"),
                                     .converses = true };
    scoped(agent) struct agent *agent =
        schema_path && !schema ? NULL : agent_open(config, &options, err);
    if (!agent || agent_begin(agent, NULL, err) < 0)
        return NULL;
    return agent_turn(
        agent, &(struct task){ json_string(task, "prompt"), json_get(task, "files"), schema });
}

static bool is_done(const char *path)
{
    struct error ignored;
    scoped(buffer) struct buffer text = { 0 };
    scoped(json) json_object *result =
        file_read(path, RESULT_LIMIT, &text, &ignored) < 0
            ? NULL
            : json_parse_object(buffer_text(&text), text.length, &ignored);
    return json_int(result, "exit", -1) == 0;
}

/* 1 if an earlier run did it. */
static int do_task(struct worker *worker, json_object *task, struct error *err)
{
    const char *id = json_string(task, "id");
    if (!id)
        return fail(err, "%s", json_string(task, "error"));
    scoped(memory) char *path = text_format("%s/%s.json", worker->batch->out, id),
                        *workspace = text_format("%s/%s.work", worker->batch->out, id);
    if (is_done(path))
        return 1;
    scoped(json) json_object *end = attempt(worker, task, workspace, err)
                                        ?: json_make("type", "end", "status", "failed", "exit",
                                                     (int)err->fault, "error", err->text);
    rmdir(workspace); /* it stays only if the task left files */
    json_set(end, "id", id);
    scoped(memory) char *text = text_format("%s\n", json_dump(end));
    if (file_replace(path, text, strlen(text), 0644, err) < 0)
        return -1;
    if (json_int(end, "exit", 0))
        return fail(err, "%s: %s", id,
                    json_string(end, "error")
                        ?: "a call needed approval; pass --yes, or change the policy");
    return 0;
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct batch *batch = worker->batch;
    pthread_mutex_lock(&batch->lock);
    while (!worker->cancel.requested && batch->next < json_count(batch->tasks)) {
        scoped(json) json_object *task = json_copy(json_at(batch->tasks, batch->next++));
        pthread_mutex_unlock(&batch->lock);
        struct error err;
        int status = do_task(worker, task, &err);
        scoped(memory) char *place =
            text_format("%s:%jd", batch->path, (intmax_t)json_int(task, "line", 0));
        if (status < 0)
            say(batch, place, err.text);
        pthread_mutex_lock(&batch->lock);
        ++*(status < 0 ? &batch->failed : status ? &batch->kept : &batch->done);
        draw_progress(batch, false);
    }
    if (--batch->working == 0)
        cancel_request(batch->launch->stop);
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

static int work_through(struct batch *batch, long jobs, struct error *err)
{
    scoped(memory) struct worker *workers = allocate((size_t)jobs * sizeof *workers);
    struct worker *next = workers;
    pthread_mutex_lock(&batch->lock);
    for (; next < workers + jobs && cancel_open(&next->cancel, err) == 0; next++) {
        next->batch = batch;
        if (pthread_create(&next->thread, NULL, work, next))
            break;
    }
    batch->working = next - workers;
    pthread_mutex_unlock(&batch->lock);
    if (next == workers)
        return fail(err, "cannot start a thread");

    /* A signal requests the stop, and so does the last worker to finish. */
    cancel_poll(batch->launch->stop, NULL, 0, 0, err);
    pthread_mutex_lock(&batch->lock);
    bool was_interrupted = batch->working;
    pthread_mutex_unlock(&batch->lock);
    for (struct worker *worker = workers; worker < next; worker++)
        cancel_request(&worker->cancel);
    for (struct worker *worker = workers; worker < next; worker++) {
        pthread_join(worker->thread, NULL);
        drop_cancel(&worker->cancel);
    }
    draw_progress(batch, true);
    return was_interrupted ? FAULT_INTERRUPTED : batch->failed > 0;
}

static json_object *shard_of(json_object *tasks, long shards, struct error *err)
{
    const char *given = shards > 1 ? getenv("JOB_COMPLETION_INDEX") ?: "" : "0";
    char *rest;
    long index = strtol(given, &rest, 10);
    if (!*given || *rest || index < 0 || index >= shards) {
        error_set(err, FAULT_USAGE, "--shards %ld needs JOB_COMPLETION_INDEX set, from 0 to %ld",
                  shards, shards - 1);
        return NULL;
    }
    json_object *own = json_object_new_array();
    for (size_t i = (size_t)index; i < json_count(tasks); i += (size_t)shards)
        json_push(own, json_object_get(json_at(tasks, i)));
    return own;
}

static int run(const struct launch *launch, struct error *err)
{
    const struct flags *flags = launch->flags;
    bool prints_job = flags_count(flags, "kubernetes");
    long jobs = 4, shards = prints_job ? 10 : 1;
    if (launch->word_count != 1 || !flags_count(flags, "out") || flags_count(flags, "file"))
        return fail_usage(
            err,
            "usage: rein batch TASKS.jsonl --out DIR [--jobs N]; each line names its own files");
    if (flags_number(flags, "jobs", 1, JOB_LIMIT, &jobs, err) < 0 ||
        flags_number(flags, "shards", 1, SHARD_LIMIT, &shards, err) < 0)
        return -1;
    scoped(memory) char *here = get_current_dir_name(),
                        *path = path_absolute(here ?: "/", launch->words[0]);
    scoped(memory) char *named = path_absolute(here ?: "/", flags_value(flags, "out")), *out = NULL;
    if (prints_job)
        return job_print(launch, path, named, shards, err);

    scoped(json) json_object *all = tasks_load(path, err),
                             *tasks = all ? shard_of(all, shards, err) : NULL,
                             *notices = json_object_new_object();
    scoped(model) struct model *model = tasks ? model_open(launch->config, NULL, err) : NULL;
    if (!model || program_check_setup(launch, err) < 0 || folder_make(named, err) < 0)
        return -1;
    if (!(out = realpath(named, NULL)))
        return fail(err, "cannot use %s: %m", named);
    return work_through(&(struct batch){ launch, launch->words[0], out, PTHREAD_MUTEX_INITIALIZER,
                                         tasks, .notices = notices },
                        jobs, err);
}

int main(int, char **argv)
{
    return program_main(argv, batch_flags, run);
}
