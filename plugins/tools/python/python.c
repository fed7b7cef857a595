/* execute_code: one Python interpreter for the session. */
#include <sys/wait.h>

#include "../files/seen.h"
#include "interpreter.h"

REIN_PLUGIN("python", REIN_VERSION);

enum { EXIT_PATIENCE_MS = 500 };

#define STATE_LOST "its variables are lost, and the next call starts a new one"

/* The system's own comes before PATH's, because only it sees the distribution's modules. */
static const char *program_for(rein_call *call)
{
    const char *standard = "/usr/bin/python3";
    return call->setting(call, "interpreter") ?: access(standard, X_OK) == 0 ? standard : "python3";
}

static int report_exit(rein_call *call, int status)
{
    if (WIFSIGNALED(status))
        return rein_fail(call, "the interpreter died (%s); " STATE_LOST,
                         strsignal(WTERMSIG(status)));
    call->exit_code(call, WEXITSTATUS(status));
    return rein_fail(call, "the interpreter exited; " STATE_LOST);
}

REIN_TOOL(execute_code, "exec",
          "Run Python. Variables and imports last from call to call. Shows what is printed, the "
          "value of a last expression, and matplotlib figures.",
          REIN_STRING(code, "Python source."))
{
    struct interpreter *python = call->state;
    if (python->pid && !interpreter_is_alive(python)) {
        interpreter_stop(python, 0);
        rein_format(call, REIN_STDERR, "[the interpreter had died; earlier variables are lost]\n");
    }
    if (!python->pid && interpreter_start(python, program_for(call)) < 0)
        return rein_fail(call,
                         "cannot run %s: %s; install the package python3, or set "
                         "plugins.%s.settings.interpreter",
                         program_for(call), strerror(errno), call->entry);

    struct seen_watch watch = seen_watch(code);
    enum outcome outcome = interpreter_run(python, call, code);
    seen_credit(&watch);
    switch (outcome) {
    case CODE_FINISHED:
        return 0;
    case CODE_RAISED:
        return -1; /* the traceback tells why */
    case CODE_INTERRUPTED:
        rein_format(call, REIN_STDERR, "[the code was interrupted; variables are kept]\n");
        return -1;
    case CODE_STUCK:
        interpreter_stop(python, 0);
        rein_format(call, REIN_STDERR,
                    "[the code could not be interrupted, so the interpreter was "
                    "killed; " STATE_LOST "]\n");
        return -1;
    default:
        return report_exit(call, interpreter_stop(python, EXIT_PATIENCE_MS));
    }
}

REIN_START
{
    static struct interpreter python;
    call->state = &python;
    return 0;
}

REIN_STOP
{
    struct interpreter *python = call->state;
    if (python->pid)
        interpreter_stop(python, EXIT_PATIENCE_MS);
    return 0;
}
