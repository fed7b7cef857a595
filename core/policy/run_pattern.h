/* The patterns of `run` rules, matched against a command's words. */
#pragma once
#include "base/error.h"
#include "policy/script.h"

struct run_pattern {
    struct script script; /* owns the words; drop it even if the pattern does not compile */
    struct words words;   /* without a last `*` */
    const char *program;  /* the first of them without its folder, unless that is a wildcard */
    bool open;            /* it had one */
};

int run_pattern_compile(struct run_pattern *pattern, const char *text, struct error *err);

/* For `allow`: word for word, after a plain `timeout N` at most. */
bool run_pattern_covers(const struct run_pattern *pattern, struct words command);

/* A command as `deny` and `ask` see it: each place where a program's name may stand. */
struct suspect {
    struct words command;
    size_t starts;
    const char *program; /* without its folder, if there is only one such place */
};
struct suspect suspect_of(struct words command);

enum caught { CAUGHT_NO, CAUGHT_MAYBE /* it depends on what a wildcard gives */, CAUGHT_YES };

/* For `deny` and `ask`: through assignments, wrappers, folders and flags in any order. */
enum caught run_pattern_catches(const struct run_pattern *pattern, const struct suspect *suspect);
