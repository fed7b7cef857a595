#include "base/signals.h"
#include "base/text.h"
#include "cli/terminal/terminal.h"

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
