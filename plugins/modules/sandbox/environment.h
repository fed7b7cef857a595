/* A session's running sandbox: its main supervisor, and the starting of hosts. */
#pragma once
#include "sandbox/backend.h"

struct environment {
    struct setup setup;
    struct supervisor main;
    bool has_started; /* so the back end is settled */
};

int environment_open(struct sandbox *sandbox, struct error *err);
void environment_close(struct environment *environment);

/* Start the main supervisor, unless some supervisor has settled the back end already. */
int environment_settle(struct environment *environment, struct error *err);

/* Whether it will outlive this command. */
bool environment_stays(const struct environment *environment);

/* How to start a host. */
struct spawn {
    const struct host_needs *needs;
    int stdio[3];
    int drains[2]; /* the far ends of its stdout and stderr */
    bool apart;    /* under a supervisor of its own */
    bool in_image, terminal;
};

struct host_process {
    int stream, lifeline;  /* to the host, and to its monitor */
    int process_limit;     /* to send with MONITOR_POLICE while it works, or 0 */
    struct supervisor own; /* running only if it is apart */
};
#define NO_HOST_PROCESS ((struct host_process){ -1, -1, .own.control = -1 })

/* Start a host and confine it. Drop `process` even after a failure. */
int environment_spawn(struct environment *environment, const struct spawn *spawn,
                      struct host_process *process, struct error *err);
void drop_host_process(struct host_process *process);

/* Run one of the operator's commands, as the driver's `exec`. */
int exec_run(struct environment *environment, const struct exec_request *request,
             struct cancel *cancel, struct error *err);

/* The driver's `explain` and `describe`. */
char *explain_failed_call(const struct environment *environment, const struct host_needs *needs,
                          const char *output);
json_object *explain_grants(const struct config *config, const struct host_needs *needs);
