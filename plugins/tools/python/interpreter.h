/* A Python process that runs kernel.py, which describes what passes between the two. */
#pragma once
#include "common/tool.h"

struct interpreter {
    pid_t pid; /* 0 while none runs */
    int exited, control, out, errors;
};

enum outcome {
    CODE_FINISHED,
    CODE_RAISED,
    CODE_INTERRUPTED, /* the call was cancelled, and the interpreter lives */
    CODE_STUCK,       /* the call was cancelled, and the code went on regardless */
    INTERPRETER_GONE,
};

/* -1 with errno. */
int interpreter_start(struct interpreter *python, const char *program);

/* Run code, passing its output and figures to the call as they come. */
enum outcome interpreter_run(struct interpreter *python, rein_call *call, const char *code);

bool interpreter_is_alive(const struct interpreter *python);

/* Give it a moment to flush its files and exit, then kill it. Gives its status from waitpid. */
int interpreter_stop(struct interpreter *python, int patience_ms);
