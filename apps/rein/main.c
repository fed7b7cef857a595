/* The `rein` program: read the command line, and run one command. */
#include "base/text.h"
#include "starter/signals.h"
#include "terminal/command.h"

/* The first is what runs when none is named. */
static const struct command *const commands[] = {
    &chat_command,   &run_command,      &call_command,   &exec_subcommand,  &tools_command,
    &models_command, &sessions_command, &policy_command, &trust_command, &plugin_command,
    &doctor_command, &guest_command,    &serve_command,  &mcp_command,   &batch_command,
};

static void print_overview(void)
{
    puts("rein lets a language model use confined tools, under a policy.\n\n"
         "Usage: rein [FLAGS] [COMMAND]\n\nCommands:");
    for (size_t i = 0; i < countof(commands); i++)
        printf("  %-10s %s\n", commands[i]->name, commands[i]->summary);
    puts("\nFlags, before or after the command:");
    flags_print_help(stdout, common_flags);
    puts("\nWith no command, rein chats. `rein COMMAND --help` tells more.");
}

static void print_help(const struct command *command)
{
    printf("%s\n\nUsage:\n", command->summary);
    for (const char *form = command->usage; form;) {
        const char *end = strchrnul(form, '\n');
        printf("  rein %s %.*s\n", command->name, (int)(end - form), form);
        form = *end ? end + 1 : NULL;
    }
    if (command->flags) {
        puts("\nFlags:");
        flags_print_help(stdout, command->flags);
    }
    puts("\nFlags of every command:");
    flags_print_help(stdout, common_flags);
}

/* The command can be told from a flag's value only by knowing every command's flags. */
static int find_command(char **argv, const struct command **command, struct error *err)
{
    const struct flag *tables[countof(commands) + 1] = { NULL };
    for (size_t i = 0, count = 0; i < countof(commands); i++)
        if (commands[i]->flags)
            tables[count++] = commands[i]->flags;
    scoped(flags) struct flags flags = { 0 };
    if (flags_parse(&flags, argv, tables, err) < 0)
        return -1;
    if (!flags.word_count)
        return 0;

    struct guess guess = { .word = flags.words[0] };
    for (size_t i = 0; i < countof(commands); i++) {
        if (text_is(commands[i]->name, guess.word)) {
            *command = commands[i];
            return 0;
        }
        guess_offer(&guess, commands[i]->name);
    }
    if (guess.best)
        return fail_usage(err, "no command \"%s\"; did you mean \"%s\"?", guess.word, guess.best);
    return fail_usage(err, "no command \"%s\"; give a task with `rein run PROMPT`, or see --help",
                      guess.word);
}

static int run_command_line(char **argv, struct error *err)
{
    const struct command *named = NULL;
    if (find_command(argv, &named, err) < 0)
        return -1;
    const struct command *command = named ?: commands[0];
    scoped(flags) struct flags flags = { 0 };
    const struct flag *tables[] = { command->flags, NULL };
    if (flags_parse(&flags, argv, tables, err) < 0)
        return -1;

    if (flags_count(&flags, "version")) {
        puts("rein " REIN_VERSION);
        return 0;
    }
    if (flags_count(&flags, "help")) {
        named ? print_help(named) : print_overview();
        return 0;
    }
    return command_run(command->run, &flags, err);
}

int main(int argc __attribute__((unused)), char **argv)
{
    struct error err = { 0 };
    return exit_status(run_command_line(argv, &err), &err);
}
