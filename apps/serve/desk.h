/* A live session of the server: its agent, its recent events, and the one job that it is doing. */
#pragma once
#include <pthread.h>

#include "starter/commands.h"

/* An event's id is its count of log records times this, plus its place among the unlogged events
 * since. So an id still means something after a restart. */
enum { IDS_PER_RECORD = 1000000 };

struct told {
    int64_t id;
    char *text;
    bool is_end;
};

struct desk {
    char *id;
    struct hub *hub;
    struct desk *next; /* this and the next two are under the hub's lock */
    int holders;
    double last_used;
    atomic_bool is_doomed; /* when the last holder lets go, all of it is removed */

    /* For the job's thread alone. */
    struct config *config;
    struct agent *agent; /* changed under the lock, since answers come from other threads */
    size_t appended;
    struct chat *chat; /* NULL unless an OpenAI client has used the desk */
    /* Sees the job's events first, and says which to tell. NULL: all. */
    bool (*screen)(struct desk *desk, json_object *event);

    struct cancel cancel;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    bool is_busy, can_ask;
    struct told *events; /* the most recent */
    size_t count, bytes;
    int64_t last_id, forgotten_id;
};

/* Does the work on the desk's thread, and gives the `end` event, or NULL with `err`. */
typedef json_object *job_fn(struct desk *desk, json_object *request, struct error *err);

struct desk *desk_open(struct hub *hub, const char *id, struct config *config, struct error *err);
void desk_close(struct desk *desk);
/* Start a job on a copy of the request. `*after` is the id that its events follow. FAULT_REFUSED
 * if one is running, FAULT_USAGE if the session is deleted. */
int desk_start(struct desk *desk, job_fn *job, json_object *request, int64_t *after,
               struct error *err);
/* Tell the job, if any, to stop. */
void desk_interrupt(struct desk *desk);
/* Stop the job, and remove all that the session has stored. After a failure it still exists. */
int desk_delete(struct desk *desk, struct error *err);
/* False if that call is not waiting. */
bool desk_answer(struct desk *desk, const char *call, const char *choice, const char *reason);
/* The first event after that id, waiting up to `seconds` for it. False if there is none. */
bool desk_next(struct desk *desk, int64_t after, double seconds, struct told *event);
bool desk_is_busy(struct desk *desk);
/* Logged events after `*after` that the desk no longer holds, in bounded pieces. Moves `*after`. */
void desk_recall(struct desk *desk, int64_t *after,
                 void (*each)(void *context, const struct told *event), void *context);

/* For jobs: open the agent, and for a conversation its model and log too. */
int desk_wake(struct desk *desk, bool converses, struct error *err);
/* Close the agent. The next job opens it again from the log. */
void desk_rest(struct desk *desk);
job_fn message_job, command_job;

/* chat_job.c */
void drop_chat(struct chat **chat);
