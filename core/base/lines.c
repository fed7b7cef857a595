#include "base/lines.h"

#include <poll.h>
#include <string.h>

enum { BLOCK_SIZE = 1 << 16 };

static ssize_t read_more(struct lines *lines, struct error *err)
{
    struct buffer *held = &lines->held;
    lines->is_cut |= held->length - lines->used > lines->limit;
    buffer_consume(held, lines->is_cut && held->length ? held->length - 1 : lines->used);
    lines->used = 0;
    if (lines->cancel &&
        cancel_poll(lines->cancel, &(struct pollfd){ lines->fd, POLLIN, 0 }, 1, 0, err) < 0)
        return -1;
    ssize_t got = TEMP_FAILURE_RETRY(read(lines->fd, buffer_reserve(held, BLOCK_SIZE), BLOCK_SIZE));
    if (got < 0)
        return fail(err, "cannot read %s: %m", lines->name);
    buffer_set_length(held, held->length + (size_t)got);
    return got;
}

int lines_next(struct lines *lines, struct error *err)
{
    struct buffer *held = &lines->held;
    char *newline = NULL;
    lines->is_cut = false;
    for (ssize_t fresh = (ssize_t)(held->length - lines->used);
         !fresh || !(newline = memchr(held->bytes + held->length - fresh, '\n', (size_t)fresh));) {
        if ((fresh = read_more(lines, err)) < 0)
            return -1;
        if (!fresh && !held->length)
            return 0;
        if (!fresh)
            break;
    }
    char *start = held->bytes + lines->used, *end = newline ?: held->bytes + held->length;
    *end = 0;
    if (!lines->number++ && strncmp(start, "\uFEFF", strlen("\uFEFF")) == 0)
        start += strlen("\uFEFF");
    lines->text = start;
    lines->length = (size_t)(end - start);
    lines->is_ended = newline;
    lines->used = (size_t)(end - held->bytes) + lines->is_ended;
    return 1;
}

void drop_lines(struct lines *lines)
{
    drop_buffer(&lines->held);
}
