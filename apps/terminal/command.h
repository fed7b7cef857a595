/* A command of the `rein` program. Each has a file in commands/ and a row in main.c. */
#pragma once
#include "starter/commands.h"

struct invocation {
    const struct flags *flags;
    char **words; /* after the command's name, ending in NULL */
    size_t word_count;
    struct cancel *cancel; /* SIGINT, SIGTERM and SIGHUP request it */
    bool json;             /* --json */
};

/* Gives the exit status, or -1 for main to report `err`. */
typedef int command_fn(const struct invocation *invocation, struct error *err);

struct command {
    const char *name;
    const char *usage; /* what follows the name; one form a line */
    const char *summary;
    const struct flag *flags; /* its own; may be NULL */
    command_fn *run;
};

/* Catch signals, and run a command. The first word, if there is one, is its name. */
int command_run(command_fn *run, const struct flags *flags, struct error *err);

extern const struct command chat_command, run_command, call_command, exec_subcommand, tools_command,
    models_command, sessions_command, policy_command, trust_command, plugin_command, doctor_command,
    guest_command, serve_command, mcp_command, batch_command;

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

/* Load the config, unless the console has one, and open the agent. Fills in `options` from
 * --session, --continue and --yes, and with the terminal as its front end. */
int console_open(struct console *console, const struct invocation *invocation,
                 enum terminal_mode mode, struct agent_options options, struct error *err);
void drop_console(struct console *console);

/* A command's second word. Tables of these end in a zeroed row. */
struct action {
    const char *name;
    size_t least, most; /* further words */
    command_fn *run;
};

/* Run the action that the first word names, with the words after it. */
int action_run(const struct command *command, const struct action *actions,
               const struct invocation *invocation, struct error *err);
/* Fail with the command's usage. */
int usage_of(const struct command *command, struct error *err);
/* Print the value as one line of JSON, and give 0 or -1. */
int print_json(json_object *value, struct error *err);

/* Read stdin to its end, or until `cancel`. The two texts are the cures that messages offer. */
int stdin_read(struct buffer *out, const char *if_slow, const char *if_large, struct cancel *cancel,
               struct error *err);
