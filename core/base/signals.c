#include "base/signals.h"

#include <signal.h>

#include "base/text.h"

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

struct cancel *signals_catch(struct error *err)
{
    if (cancel_open(&interruption, err) < 0)
        return NULL;
    const struct sigaction stop = { .sa_handler = on_signal };
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGHUP, &stop, NULL);
    /* A closed pipe or a file too large is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return &interruption;
}

int exit_status(int status, struct error *err)
{
    if (status == 0 && (fflush(stdout) == EOF || ferror(stdout)))
        status = fail(err, "cannot write to stdout: %m");
    if (status >= 0)
        return status;
    fflush(stdout);
    text_print(stderr, "rein: %s\n", err->text);
    return err->fault ?: FAULT_FAILED;
}
