#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "starter/signals.h"
#include "terminal/terminal.h"

enum { PIPED_LIMIT = 16 << 20, BLOCK_SIZE = 1 << 16, PATIENCE_SECONDS = 2 };

int usage_of(const struct command *command, struct error *err)
{
    scoped(buffer) struct buffer forms = { 0 };
    for (const char *form = command->usage, *end; form; form = *end ? end + 1 : NULL) {
        end = strchrnul(form, '\n');
        buffer_printf(&forms, "\n  rein %s %.*s", command->name, (int)(end - form), form);
    }
    return fail_usage(err, "usage:%s", forms.bytes);
}

int action_run(const struct command *command, const struct action *actions,
               const struct invocation *invocation, struct error *err)
{
    struct invocation rest = *invocation;
    rest.words++;
    rest.word_count--;
    for (const struct action *action = actions; action->name; action++)
        if (text_is(action->name, invocation->words[0]) && rest.word_count >= action->least &&
            rest.word_count <= action->most)
            return action->run(&rest, err);
    return usage_of(command, err);
}

int print_json(json_object *value, struct error *err)
{
    return terminal_print_json(value) < 0 ? fail(err, "cannot write to stdout: %m") : 0;
}

int stdin_read(struct buffer *out, const char *if_slow, const char *if_large, struct cancel *cancel,
               struct error *err)
{
    for (double deadline = clock_now() + PATIENCE_SECONDS;;) {
        int ready =
            cancel_poll(cancel, &(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, deadline, err);
        if (ready < 0)
            return -1;
        if (!ready) {
            fprintf(stderr, "rein: waiting for the end of piped input on stdin; %s\n", if_slow);
            deadline = 0;
            continue;
        }
        ssize_t got =
            TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer_reserve(out, BLOCK_SIZE), BLOCK_SIZE));
        if (got <= 0)
            return got < 0 ? fail(err, "cannot read stdin: %m") : 0;
        buffer_set_length(out, out->length + (size_t)got);
        if (out->length > PIPED_LIMIT)
            return fail_usage(err, "the piped input is over %d MiB; %s", PIPED_LIMIT >> 20,
                              if_large);
    }
}

int command_run(command_fn *run, const struct flags *flags, struct error *err)
{
    bool is_named = flags->word_count > 0;
    const struct invocation invocation = {
        .flags = flags,
        .words = flags->words + is_named,
        .word_count = flags->word_count - is_named,
        .cancel = signals_catch(err),
        .json = flags_count(flags, "json"),
    };
    return invocation.cancel ? run(&invocation, err) : -1;
}
