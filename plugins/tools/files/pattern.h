/* A regular expression, tried on one line at a time and at a bounded cost for each byte. */
#pragma once
#include "files.h"
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct pattern {
    struct span literal; /* the source, if it has no special character */
    pcre2_code *quick;   /* for short lines */
    pcre2_code *metered; /* reports each step, so that it can be stopped */
    pcre2_match_context *quick_limits, *meter;
    pcre2_jit_stack *stack;
    pcre2_match_data *match;
    int64_t credit; /* the work that it may still do; below zero, it gave up */
    size_t position;
};

/* The pattern must stay where it is. -1 fails the call. */
int pattern_compile(struct pattern *pattern, rein_call *call, const char *source);
/* Start on another file. */
void pattern_renew(struct pattern *pattern);
/* The first of these lines that may match, to the end of them. */
struct span pattern_skip(const struct pattern *pattern, struct span lines);
/* Where the first match starts in a line that has no ending, or NULL. */
const char *pattern_find(struct pattern *pattern, struct span line);
void drop_pattern(struct pattern *pattern);
