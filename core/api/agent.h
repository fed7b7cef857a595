/* One session at work: what every front end holds. [one thread at a time, but for `cancel`] */
#pragma once
#include "api/model.h"
#include "api/plugin.h"
#include "api/policy.h"
#include "api/session.h"

struct answer {
    enum { ANSWER_NOBODY, ANSWER_NO, ANSWER_YES, ANSWER_ALWAYS } kind;
    char *reason; /* for the model, with a no; owned, or NULL */
};

/* What a front end does for the agent. */
struct front {
    struct listener listener;
    /* Put {id, tool, arguments, rule?, why, preview?, remember?} to a person, and wait. `remember`
     * is the rule that ANSWER_ALWAYS would add; without it that answer is not on offer. Gets the
     * listener's context. NULL when there is nobody to ask. */
    struct answer (*ask)(void *context, json_object *question, struct cancel *cancel);
    const char *name; /* who answers, for the audit: "terminal", "http" */
};

struct agent_options {
    struct front front;
    struct cancel *cancel; /* borrowed; the front end resets it between turns */
    const char *session;   /* NULL: a new one */
    bool yes;              /* --yes */
    bool converses;        /* agent_begin will follow, so even a new session can be named later */
    bool without_tools;    /* for the operator's commands alone */
    bool unverified;       /* the caller runs the policy's tests itself */
    const char *const *debugger; /* as in the sandbox's plan */
};

struct agent {
    const struct config *config;
    struct front front;
    struct cancel *cancel;
    bool yes;
    struct session *session;
    struct policy *policy;
    struct registry *registry;
    struct sandbox *sandbox;
    struct tools tools;   /* all that can be called */
    struct tools offered; /* those that the model is told of */

    /* The rest is for this module alone. */
    bool converses, was_elsewhere;
    struct tools added;
    struct strings *shares; /* for each plugin entry */
    json_object *shared, *protected;
    struct built_in *built_in;
    struct thread *main;
    const char *call_id; /* of the call that is running */
    struct turn *turn;
};

/* Load the policy and the plugins' manifests. Needs no model. Borrows `config` for good. */
struct agent *agent_open(const struct config *config, const struct agent_options *options,
                         struct error *err);
void drop_agent(struct agent **agent);

/* Offer one more tool, borrowed for good. Its calls are judged like any other's. One with no
 * `run` is the front end's to run: a turn ends at such calls, and lists them as `pending`. */
int agent_add_tool(struct agent *agent, const struct tool *tool, struct error *err);

/* Read the plugins' files again, and start them afresh. On failure the old ones stay. */
int agent_reload(struct agent *agent, struct error *err);

/* One call, by the one road, outside any conversation. Gives the result object. `fault` is
 * FAULT_NONE if it is ok, FAULT_USAGE for an unknown tool or bad arguments, FAULT_REFUSED, and so
 * on. Images in a result are files in the session's images/. */
json_object *agent_call(struct agent *agent, const char *tool, const char *arguments,
                        enum fault *fault);

/* What the policy would say of a call, after the same checks. Nothing is asked, run or audited. */
int agent_judge(struct agent *agent, const char *tool, const char *arguments,
                struct verdict *verdict, struct error *err);
/* Copy files, folders and s3:// objects to $REIN_INPUT. */
int agent_add_inputs(struct agent *agent, json_object *sources, struct error *err);

/* The operator's own command, if the admin allows it. As sandbox_exec. */
int agent_exec(struct agent *agent, const struct exec_request *request, struct error *err);

/* Likewise as a result object, with its output as `progress` events meanwhile. */
json_object *agent_command(struct agent *agent, const char *command, double seconds);

/* ---- The conversation ---- */

/* Open the model and the log, resume what the log holds, and emit the `session` event. `model` is
 * NULL unless the user named one just now; a resumed session otherwise keeps its own. Once it has
 * succeeded, it does nothing. */
int agent_begin(struct agent *agent, const char *model, struct error *err);

struct task {
    const char *prompt;  /* NULL: go on from what was imported */
    json_object *files;  /* sources for $REIN_INPUT; may be NULL */
    json_object *schema; /* what the answer must fit; may be NULL */
};

/* A file for `schema`. */
json_object *answer_schema_load(const char *path, struct error *err);

/* Work on a task to its end. Emits events, and gives the last: `end`, whose `exit` is the status
 * that `rein run` would have, and whose `error` says why if it is not done. */
json_object *agent_turn(struct agent *agent, const struct task *task);

/* Add a `user`, `assistant` or `tool_result` event that happened elsewhere. Takes it. */
int agent_import(struct agent *agent, json_object *event, struct error *err);

/* The ids of the calls that wait for a result, in order. */
json_object *agent_open_calls(const struct agent *agent);

int agent_set_model(struct agent *agent, const char *name, struct error *err);
const struct model *agent_model(const struct agent *agent);
int agent_compact(struct agent *agent, struct error *err);

/* Forget the conversation. The log, the sandbox and remembered approvals stay. */
int agent_reset(struct agent *agent, struct error *err);

/* The session so far: {rounds, usage, cost?, context, window?}. */
json_object *agent_usage(const struct agent *agent);
