/* A growing run of bytes. A zeroed buffer is empty; once anything is added, `bytes` is terminated.
 * Whoever fills one from outside input sets the limit. */
#pragma once
#include "base/memory.h"

struct buffer {
    char *bytes;
    size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char byte);
printf_like(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Room for `extra` more bytes, to be filled in place and then counted with buffer_set_length. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_set_length(struct buffer *buffer, size_t length);

/* Remove the first `length` bytes. */
void buffer_consume(struct buffer *buffer, size_t length);

/* Remove the byte order mark that some editors put first. */
void buffer_drop_bom(struct buffer *buffer);

/* Borrowed, and never NULL. */
const char *buffer_text(const struct buffer *buffer);

/* Hand the bytes to the caller, leaving the buffer empty. Never NULL. */
char *buffer_take(struct buffer *buffer);

void drop_buffer(struct buffer *buffer);
