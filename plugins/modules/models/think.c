#include "models/think.h"

#define OPENING "<think>"
#define CLOSING "</think>"

enum { BLANK_LIMIT = 256 }; /* before a tag; more is the answer's own */

/* Each step gives the text that is left, and changes the state unless it needs more. */

static const char *read_inside(struct think *think, const char *text, bool is_last,
                               struct buffer *reasoning)
{
    const char *end = strstr(text, CLOSING), *last = end ? NULL : strrchr(text, '<');
    bool may_close = last && !is_last && text_starts(CLOSING, last);
    const char *stop = end ?: may_close ? last : text + strlen(text);
    buffer_add(reasoning, text, (size_t)(stop - text));
    think->state = end ? THINK_AFTER : THINK_INSIDE;
    return end ? end + strlen(CLOSING) : stop;
}

static const char *read_outside(struct think *think, const char *text, bool is_last)
{
    const char *word = text + strspn(text, " \t\r\n");
    if (word - text > BLANK_LIMIT) {
        think->state = THINK_OVER;
    } else if (text_starts(word, OPENING)) {
        think->state = THINK_INSIDE;
        return word + strlen(OPENING);
    } else if (is_last || !text_starts(OPENING, word)) {
        /* The gap after the reasoning goes, but a first line keeps its indent. */
        const char *newline = memrchr(text, '\n', (size_t)(word - text));
        text = think->state == THINK_BEFORE ? text : newline ? newline + 1 : word;
        think->state = THINK_OVER;
    }
    return text;
}

void think_feed(struct think *think, const char *piece, struct buffer *reasoning,
                struct buffer *answer)
{
    buffer_add_text(&think->held, piece ?: "");
    const char *text = think->held.bytes;
    for (int before = -1; before != (int)think->state && think->state != THINK_OVER;) {
        before = (int)think->state;
        text = before == THINK_INSIDE ? read_inside(think, text, !piece, reasoning)
                                      : read_outside(think, text, !piece);
    }
    if (think->state == THINK_OVER) {
        buffer_add_text(answer, text);
        text += strlen(text);
    }
    buffer_consume(&think->held, (size_t)(text - think->held.bytes));
}

void think_settle(struct buffer *reasoning, struct buffer *answer)
{
    const char *text = buffer_text(answer), *end = strstr(text, "\n" CLOSING "\n");
    size_t length = end ? (size_t)(end - text) : 0;
    if (!end || memmem(text, length, OPENING, strlen(OPENING)) || memmem(text, length, "```", 3))
        return;
    buffer_add(reasoning, text, length);
    length += strlen("\n" CLOSING);
    buffer_consume(answer, length + strspn(text + length, "\n"));
}
