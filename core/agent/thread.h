/* The inside of the agent: a turn, and the threads of conversation that work within it. */
#pragma once
#include <time.h>

#include "agent/conversation.h"
#include "agent/lapse.h"
#include "api/agent.h"

/* What one task of the user's has come to. Subagents share it. */
struct turn {
    struct spending spending;
    struct timespec started;
    bool unanswered; /* a call needed approval, and nobody could give it */
    bool may_have_changed, has_changed;
    uint64_t fingerprint; /* of the workspace, before the first call that might change it */
    int failed_checks;
};

/* The main conversation, a subagent's, or calls that belong to none. */
struct thread {
    struct agent *agent;
    struct listener listener; /* the front end's, adding `parent` */
    const char *parent;       /* the call that started this subagent, or NULL */
    struct model *model;      /* NULL, like the next two, outside a conversation */
    struct conversation *conversation;
    char *system;
    struct tools offered;
    const struct tools *callable;
    size_t prefix_size; /* of the system prompt and the tools, in bytes */

    struct final_answer *answer; /* NULL unless the task has a schema */
    struct buffer text;          /* the latest reply, joined where it was cut off */
    json_object *pending;        /* calls for the front end to run */
    struct lapses lapses;
};

void thread_start(struct thread *thread, struct agent *agent, const char *parent);
void drop_thread(struct thread *thread);
/* Offer these tools, and give a digest of all that precedes the messages in a request. */
char *thread_offer(struct thread *thread, const struct tools *tools, const struct tool *extra);
/* Log an event, fold it into the conversation and emit it. Takes it. */
int thread_record(struct thread *thread, json_object *event, struct error *err);
/* Record a message from rein itself to the model. */
printf_like(4) int thread_tell(struct thread *thread, const char *from, struct error *err,
                               const char *format, ...);
/* One request beside the conversation: a `user` message, which it takes, to an `assistant` one.
 * A reply that is empty or refused is a failure; one that was cut off says so. */
json_object *thread_ask_aside(struct thread *thread, struct model *model, const char *system,
                              json_object *message, bool *overflow, struct error *err);
int64_t agent_limit(const struct agent *agent, const char *name);

/* loop.c: ask the model and run its calls until it has an answer. */
int loop_run(struct thread *thread, struct error *err);

/* dispatch.c: the one road. `call` is {id, name, arguments, cut?}. Gives the result, or NULL if the
 * work must stop. */
json_object *dispatch(struct thread *thread, json_object *call, enum fault *fault,
                      struct error *err);

/* compact.c */
int64_t context_estimate(const struct thread *thread);
bool context_is_tight(const struct thread *thread);
/* `pressure` counts the overflows in a row; each leaves less. */
int compact(struct thread *thread, int pressure, struct error *err);

/* verify.c */
void verify_expect_change(struct agent *agent);
/* At a turn's start: take over the changes of earlier turns that stopped before their check. */
void verify_inherit(struct thread *thread);
/* Whether there is a `verify`, and this turn has changes for it. */
bool verify_is_due(struct agent *agent);
/* 1 if the work may end, 0 if the model has been told why not. */
int verify_work(struct thread *thread, struct error *err);
/* The config's `before` or `after` commands. */
int hooks_run(struct thread *thread, const char *when, struct error *err);

/* prompt.c. `own` replaces the config's and the shipped prompt, unless NULL. */
char *prompt_make(const struct agent *agent, const char *own);

/* built_in.c */
struct built_in *built_in_open(struct agent *agent);
void built_in_list(struct built_in *built_in, struct tools *tools);
void drop_built_in(struct built_in **built_in);
