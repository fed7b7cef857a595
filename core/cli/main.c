/* The `rein` program: read the command line, and run one command. */
#include <signal.h>

#include "cli/command.h"

#define COMMAND(name) extern const struct command name##_command __attribute__((weak))
COMMAND(chat);
COMMAND(run);
COMMAND(call);
COMMAND(exec);
COMMAND(tools);
COMMAND(models);
COMMAND(sessions);
COMMAND(policy);
COMMAND(trust);
COMMAND(plugin);
COMMAND(doctor);
COMMAND(guest);
COMMAND(serve);
COMMAND(mcp);
COMMAND(batch);

/* The first is what runs when none is named. */
static const struct command *const commands[] = {
    &chat_command,   &run_command,      &call_command,   &exec_command,  &tools_command,
    &models_command, &sessions_command, &policy_command, &trust_command, &plugin_command,
    &doctor_command, &guest_command,    &serve_command,  &mcp_command,   &batch_command,
};

/* A signal handler can reach nothing but globals. */
static struct cancel interruption;
static volatile sig_atomic_t quitting;

static void on_signal(int number)
{
    if (number != SIGINT)
        quitting = true;
    cancel_request(&interruption);
}

bool asked_to_quit(void)
{
    return quitting;
}

static int catch_signals(struct error *err)
{
    if (cancel_open(&interruption, err) < 0)
        return -1;
    const struct sigaction stop = { .sa_handler = on_signal };
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGHUP, &stop, NULL);
    /* A closed pipe or a file too large is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return 0;
}

static void print_overview(void)
{
    puts("rein lets a language model use confined tools, under a policy.\n\n"
         "Usage: rein [FLAGS] [COMMAND]\n\nCommands:");
    for (size_t i = 0; i < countof(commands); i++)
        if (commands[i])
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
        if (commands[i] && commands[i]->flags)
            tables[count++] = commands[i]->flags;
    scoped(flags) struct flags flags = { 0 };
    if (flags_parse(&flags, argv, tables, err) < 0)
        return -1;
    if (!flags.word_count)
        return 0;

    struct guess guess = { .word = flags.words[0] };
    for (size_t i = 0; i < countof(commands); i++) {
        if (!commands[i])
            continue;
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
    const struct flag *tables[] = { command ? command->flags : NULL, NULL };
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
    if (catch_signals(err) < 0)
        return -1;
    const struct invocation invocation = {
        .flags = &flags,
        .words = flags.words + (named != NULL),
        .word_count = flags.word_count - (named != NULL),
        .cancel = &interruption,
        .json = flags_count(&flags, "json"),
    };
    return command->run(&invocation, err);
}

int main(int argc __attribute__((unused)), char **argv)
{
    struct error err = { 0 };
    int status = run_command_line(argv, &err);
    if (status == 0 && (fflush(stdout) == EOF || ferror(stdout)))
        status = fail(&err, "cannot write to stdout: %m");
    if (status >= 0)
        return status;
    text_print(stderr, "rein: %s\n", err.text);
    return err.fault ?: FAULT_FAILED;
}
