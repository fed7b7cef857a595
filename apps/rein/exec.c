#include "rein/subcommands.h"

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

int rein_exec(const struct invocation *invocation, struct error *err)
{
    scoped(buffer) struct buffer line = { 0 };
    scoped(terminal) struct terminal terminal = { 0 };
    join_words(&line, invocation->words);
    if (terminal_open(&terminal, invocation, TERMINAL_QUIET,
                      (struct agent_options){ .without_tools = true }, err) < 0 ||
        add_inputs(terminal.agent, invocation->flags, err) < 0)
        return -1;
    return attach_shell(terminal.agent, invocation->word_count ? buffer_text(&line) : NULL,
                        flags_count(invocation->flags, "network"), err);
}
