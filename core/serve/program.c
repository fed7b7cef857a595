#include "serve/program.h"

#include <signal.h>
#include <sys/resource.h>

/* A signal handler can reach nothing but globals. */
static struct cancel stop;

static void on_signal(int number __attribute__((unused)))
{
    cancel_request(&stop);
}

static int catch_signals(struct error *err)
{
    if (cancel_open(&stop, err) < 0)
        return -1;
    /* Any thread may take the signal, and its work must go on. */
    const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return 0;
}

/* Each live session holds a dozen descriptors, and the usual soft limit is 1,024. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int launch(char **argv, const struct flag *own_flags, program_fn *run, struct error *err)
{
    scoped(flags) struct flags flags = { 0 };
    const struct flag *tables[] = { own_flags, NULL };
    if (flags_parse(&flags, argv, tables, err) < 0 || catch_signals(err) < 0)
        return -1;
    if (!flags.word_count)
        return fail_usage(err, "this program is a part of rein; see `rein --help`");
    scoped(config) struct config *config = config_load(&flags, err);
    if (!config)
        return -1;
    allow_all_descriptors();
    return run(&(struct launch){ &flags, flags.words + 1, flags.word_count - 1, config, &stop },
               err);
}

int program_main(char **argv, const struct flag *flags, program_fn *run)
{
    struct error err = { 0 };
    int status = launch(argv, flags, run, &err);
    if (status == 0 && (fflush(stdout) == EOF || ferror(stdout)))
        status = fail(&err, "cannot write to stdout: %m");
    if (status >= 0)
        return status;
    text_print(stderr, "rein: %s\n", err.text);
    return err.fault ?: FAULT_FAILED;
}
