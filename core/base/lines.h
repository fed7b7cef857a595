/* A descriptor's lines, in bounded memory. */
#pragma once
#include "base/buffer.h"
#include "base/cancel.h"

struct lines {
    int fd;           /* borrowed */
    const char *name; /* for messages */
    size_t limit;     /* on one line; a longer one loses its start */
    const struct cancel *cancel;

    /* The latest line, without its newline. */
    const char *text;
    size_t length, number;
    bool is_ended; /* by a newline, not by the end of the input */
    bool is_cut;   /* it was over the limit */

    struct buffer held;
    size_t used;
};

/* 1 for a line, 0 at the end, or -1. The first line has no byte order mark. */
int lines_next(struct lines *lines, struct error *err);
void drop_lines(struct lines *lines);
