#include "terminal/command.h"

/* One word is a command line. Several are a program and its arguments. */
static void join_words(struct buffer *line, char **words)
{
    if (words[0] && !words[1])
        return buffer_add_text(line, words[0]);
    for (; *words; words++) {
        buffer_add_char(line, '\'');
        for (const char *at = *words; *at; at++)
            buffer_add(line, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
        buffer_add_text(line, "' ");
    }
}

static int run(const struct invocation *invocation, struct error *err)
{
    scoped(buffer) struct buffer line = { 0 };
    scoped(console) struct console console = { 0 };
    join_words(&line, invocation->words);
    if (console_open(&console, invocation, TERMINAL_QUIET,
                     (struct agent_options){ .without_tools = true }, err) < 0 ||
        add_inputs(console.agent, invocation->flags, err) < 0)
        return -1;
    return attach_shell(console.agent, invocation->word_count ? buffer_text(&line) : NULL,
                        flags_count(invocation->flags, "network"), err);
}

const struct command exec_subcommand = {
    "exec", "[COMMAND]\n-- PROGRAM [ARGUMENT...]",
    "Run your own command, or a shell, in the session's sandbox",
    (const struct flag[]){ { "network", 0, NULL, "Open the network to this command alone" },
                           { 0 } },
    run
};
