/* A session in a terminal: its events are drawn there, and its approvals asked for there. */
#pragma once
#include "starter/program.h"
#include "terminal/progress.h"

enum terminal_mode {
    TERMINAL_QUIET, /* notices and approvals alone, for subcommands that print their own result */
    TERMINAL_RUN,   /* the answer on stdout, progress on stderr */
    TERMINAL_JSON,  /* events on stdout, one a line */
    TERMINAL_CHAT,
};

/* Start with it zeroed, but perhaps for `config`, which it then owns. */
struct terminal {
    struct config *config;
    struct agent *agent;
    struct screen *screen; /* where progress goes: stdout in a chat, else stderr */
    struct buffer typed;   /* keys that approval prompts have set aside */

    /* The rest is for terminal.c alone. */
    enum terminal_mode mode;
    struct cancel *cancel;
    struct progress progress;
    int tty;          /* the controlling terminal, or -1 */
    int stdout_error; /* an errno, or 0 */
};

/* Load the config, unless there is one, and open the agent. Fills in `options` from --session,
 * --continue and --yes, and with the terminal as the listener unless they name another. */
int terminal_open(struct terminal *terminal, const struct invocation *invocation,
                  enum terminal_mode mode, struct agent_options options, struct error *err);
void drop_terminal(struct terminal *terminal);

/* -1 if an event could not be written to stdout, which also cancels the work. */
int terminal_check(const struct terminal *terminal, struct error *err);

/* Write a value to stdout as one line, with all that could steer a terminal as \u escapes. */
int print_json(json_object *value, struct error *err);
