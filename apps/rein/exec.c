#include "rein/subcommands.h"

/* One word is a command line. Several are a program and its arguments. */
static void join_words(struct buffer *line, char **words)
{
    if (words[0] && !words[1])
        return buffer_add_text(line, words[0]);
    for (; *words; words++) {
        scoped(memory) char *quoted = text_replace(*words, "'", "'\\''");
        buffer_printf(line, "'%s' ", quoted);
    }
}

int rein_exec(const struct invocation *invocation, struct error *err)
{
    scoped(buffer) struct buffer line = { 0 };
    scoped(terminal) struct terminal terminal = { .options.without_tools = true };
    join_words(&line, invocation->words);
    if (terminal_open(&terminal, invocation, err) < 0 ||
        add_inputs(terminal.agent, invocation->flags, err) < 0)
        return -1;
    return attach_shell(terminal.agent, invocation->word_count ? buffer_text(&line) : NULL,
                        flags_count(invocation->flags, "network"), err);
}
