/* A command of the `rein` program. Each has a file in commands/ and a row in main.c. */
#pragma once
#include "agent/agent.h"

struct invocation {
    const struct flags *flags;
    char **words; /* after the command's name, ending in NULL */
    size_t word_count;
    struct cancel *cancel; /* SIGINT, SIGTERM and SIGHUP request it */
    bool json;             /* --json */
};

struct command {
    const char *name;
    const char *usage; /* what follows the name; one form a line */
    const char *summary;
    const struct flag *flags; /* its own; may be NULL */
    /* Gives the exit status, or -1 for main to report `err`. */
    int (*run)(const struct invocation *invocation, struct error *err);
};

/* What most commands work on: the config and an agent whose front end is this terminal. */
struct console {
    struct config *config;
    struct terminal *terminal;
    struct agent *agent;
};

enum terminal_mode {
    TERMINAL_QUIET, /* notices and approvals alone, for commands that print their own result */
    TERMINAL_RUN,   /* the answer on stdout, progress on stderr */
    TERMINAL_JSON,  /* events on stdout, one a line */
    TERMINAL_CHAT,
};

/* Honours --session, --continue and --yes. */
int console_open(struct console *console, const struct invocation *invocation,
                 enum terminal_mode mode, struct error *err);
void drop_console(struct console *console);

/* Whether SIGTERM or SIGHUP has come, after which even a chat ends. */
bool asked_to_quit(void);
