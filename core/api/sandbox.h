/* The session's environment: where plugin hosts and the operator's commands run.
 * [one thread at a time] */
#pragma once
#include "api/event.h"
#include "api/tool.h"
#include "api/view.h"

/* The policy's denies on paths, for the kernel to back. */
struct path_guard {
    /* EFFECT_READ and EFFECT_WRITE, for what every tool is denied on this absolute path (for a
     * folder: on all that is in it). Cheap enough to call for every file of a workspace. */
    unsigned (*denied)(const void *context, const char *path, bool is_folder);
    const void *context;
};

/* All is borrowed for the life of the sandbox. */
struct sandbox_plan {
    const struct config *config;
    /* The session's own folder. In it the sandbox makes storage/ ($REIN_SESSION_DIR), and shows
     * input/ ($REIN_INPUT) and output/ read-only; any of them may be missing at first. */
    const char *folder;
    json_object *shared;    /* folders that every tool may read, at their own paths */
    json_object *protected; /* files that no tool may change: policies and plugin code */
    struct path_guard guard;
    /* What in the policy a running environment cannot take on later: {term: its FILE:LINE}. The
     * sandbox takes this one. */
    json_object *terms;
    bool require_sandbox, require_path_rules; /* the admin's `require` */
    bool passing;                             /* no later command can name it, so never keep it */
    const char *const *debugger;     /* if set, a command that runs each host, unconfined */
    const struct listener *listener; /* for notices */
};

/* Checks the settings. Starts nothing: the first use does. */
struct sandbox *sandbox_open(const struct sandbox_plan *plan, struct error *err);

/* Ends all that runs in it, unless `sandbox.keep` says otherwise. */
void drop_sandbox(struct sandbox **sandbox);

/* End the environment that was kept for the session in this folder. 1 if there was one, else 0. */
int sandbox_stop(const char *folder, struct error *err);

const struct view *sandbox_view(const struct sandbox *sandbox);

/* What tools call the session's "input", "output" or "storage" folder. Starts the sandbox, since
 * that depends on the back end. Borrowed. */
const char *sandbox_folder(struct sandbox *sandbox, const char *which, struct error *err);

/* Starts the sandbox, and says what is enforced: an object of short phrases by subject. */
json_object *sandbox_report(struct sandbox *sandbox, struct error *err);

/* If a failed call's output looks like the sandbox's doing: one sentence that says so and names
 * the setting that would grant it. Else NULL. */
struct host_needs;
char *sandbox_explain(const struct sandbox *sandbox, const struct host_needs *needs,
                      const char *output);

/* ---- Plugin hosts ---- */

struct host_needs {
    const char *plugin; /* NULL for the operator's commands */
    const struct grants *grants;
    bool preview;        /* it must not write files */
    const char *preload; /* a library that must come first in it, or NULL */
};

/* A running rein-host, confined, with no plugin loaded yet. */
struct host {
    int stream;     /* for frames */
    int output;     /* its stdout and stderr, for sandbox_tend_host to read */
    double tend_at; /* when it must next be tended if it is at work; 0: only for output */
    int lifeline;   /* to its monitor */
    int processes;  /* the limit to send with MONITOR_POLICE while it works, or 0 */
    struct cell *sibling;
};

int sandbox_start_host(struct sandbox *sandbox, const struct host_needs *needs, struct host *host,
                       struct error *err);

/* Pass on what it has printed, as stderr, and hold it to its limits. */
void sandbox_tend_host(struct sandbox *sandbox, struct host *host, const struct sink *sink);

/* Give it `seconds` to exit, then end it with all that it started, and release `host`. Gives its
 * exit status, or 128 plus the signal, or -1 with the reason why it has none. */
int sandbox_end_host(struct sandbox *sandbox, struct host *host, double seconds, struct error *err);

/* What a host with these needs may touch, for people: an object of short phrases by subject. */
json_object *sandbox_describe(const struct config *config, const struct host_needs *needs);

/* ---- The operator's commands ---- */

struct exec_request {
    const char *command;     /* for the shell; NULL for an interactive one on a pty */
    const struct sink *sink; /* NULL: the command gets rein's own stdin, stdout and stderr */
    bool network;            /* for this command alone */
    double seconds;          /* 0: no limit */
};

/* Gives the exit status, or -1 if the command could not run, ran out of time or was cancelled. */
int sandbox_exec(struct sandbox *sandbox, const struct exec_request *request, struct cancel *cancel,
                 struct error *err);
