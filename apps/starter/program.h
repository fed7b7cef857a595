/* The start of a front end that is a program of its own. `rein` checks the command line, answers
 * --help, and hands over with the same arguments (cli/commands/handover.c). */
#pragma once
#include "starter/commands.h"

struct launch {
    const struct flags *flags;
    char **words; /* after the command's name, ending in NULL */
    size_t word_count;
    const struct config *config;
    struct cancel *stop; /* SIGINT, SIGTERM and SIGHUP request it */
};

/* Gives the exit status, or -1 for program_main to report `err`. */
typedef int program_fn(const struct launch *launch, struct error *err);

/* All of a program's `main`. `flags` are the command's own, and may be NULL. */
int program_main(char **argv, const struct flag *flags, program_fn *run);

/* For a program that opens many sessions: open one now, so that a bad policy or plugin is told
 * once and at the start, and allow as many descriptors as the system does. */
int program_check_setup(const struct launch *launch, struct error *err);
