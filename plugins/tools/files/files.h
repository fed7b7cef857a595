/* What the file tools share. */
#pragma once
#include <ctype.h>

#include "common/tool.h"

enum {
    EDIT_LIMIT = 64 << 20,  /* a file to be changed is held in memory */
    SOURCE_LIMIT = 1 << 20, /* a larger one is not matched loosely, nor its syntax checked */
    SNIFF_LENGTH = 8192,    /* a NUL this early marks a file as binary */
};

/* Bytes, borrowed unless a comment says otherwise. */
struct span {
    const char *bytes;
    size_t length;
};

static inline struct span span_of(const char *text)
{
    return (struct span){ text, strlen(text) };
}

/* The first line, with its ending. */
static inline struct span span_line(struct span text)
{
    const char *newline = memchr(text.bytes, '\n', text.length);
    return (struct span){ text.bytes, newline ? (size_t)(newline - text.bytes) + 1 : text.length };
}

static inline struct span span_from(struct span text, size_t offset)
{
    return (struct span){ text.bytes + offset, text.length - offset };
}

#define each_line(line, text)                             \
    for (struct span line = span_line(text); line.length; \
         line = span_line(span_from(text, (size_t)(line.bytes - (text).bytes) + line.length)))

static inline struct span span_trim(struct span text)
{
    while (text.length && isspace((unsigned char)text.bytes[text.length - 1]))
        text.length--;
    while (text.length && isspace((unsigned char)*text.bytes))
        text = span_from(text, 1);
    return text;
}

static inline struct span indentation(struct span line)
{
    return (struct span){ line.bytes, (size_t)(span_trim(line).bytes - line.bytes) };
}

/* From the start of the line that holds that offset. */
static inline struct span span_from_line(struct span text, size_t offset)
{
    const char *newline = memrchr(text.bytes, '\n', offset);
    return span_from(text, newline ? (size_t)(newline - text.bytes) + 1 : 0);
}

static inline bool span_ends_line(struct span text)
{
    return text.length && text.bytes[text.length - 1] == '\n';
}

static inline struct span without_ending(struct span line)
{
    if (span_ends_line(line))
        line.length -= line.length > 1 && line.bytes[line.length - 2] == '\r' ? 2 : 1;
    return line;
}

static inline bool span_equals(struct span a, struct span b)
{
    return a.length == b.length && (!a.length || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static inline bool is_binary(struct span start)
{
    return start.bytes &&
           memchr(start.bytes, 0, start.length < SNIFF_LENGTH ? start.length : SNIFF_LENGTH);
}

static inline void drop_span(struct span *owned)
{
    free((void *)owned->bytes);
}

static inline size_t count_newlines(const char *from, const char *to)
{
    size_t count = 0;
    for (; (from = memchr(from, '\n', (size_t)(to - from))); from++)
        count++;
    return count;
}

/* Fail the call with errno, and name what is there instead. */
int report_missing(rein_call *call, const char *path);
/* Open a regular file to read; a pipe or device could block for ever. -1 fails the call. */
int open_regular(rein_call *call, const char *path);
