/* Reasoning that a server leaves in the text, between <think> and </think>. Only tags that open the
 * reply count, so an answer may quote them. */
#pragma once
#include "base/text.h"

struct think {
    enum { THINK_BEFORE, THINK_INSIDE, THINK_AFTER, THINK_OVER } state;
    struct buffer held; /* what may yet turn out to be a tag */
};

/* Add each part of the next piece of text to `reasoning` or `answer`. Text may be split anywhere.
 * NULL ends it. */
void think_feed(struct think *think, const char *piece, struct buffer *reasoning,
                struct buffer *answer);

/* Some chat templates write the opening tag themselves, which shows only once the text is whole. If
 * `answer` has a closing tag alone on a line, with no opening tag or code fence before it, move
 * what precedes it to `reasoning`. */
void think_settle(struct buffer *reasoning, struct buffer *answer);
