#include "base/buffer.h"

#include "base/text.h"

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    size_t needed = buffer->length + extra + 1;
    if (!buffer->bytes || needed > buffer->capacity) {
        buffer->capacity = needed > 2 * buffer->capacity ? needed + 63 : 2 * buffer->capacity;
        buffer->bytes = reallocate(buffer->bytes, buffer->capacity, 1);
        buffer->bytes[buffer->length] = '\0';
    }
    return buffer->bytes + buffer->length;
}

void buffer_set_length(struct buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->bytes)
        buffer->bytes[length] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    char *end = buffer_reserve(buffer, length);
    if (length)
        memcpy(end, bytes, length);
    buffer_set_length(buffer, buffer->length + length);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->bytes[++buffer->length] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    scoped(memory) char *text = text_of_arguments(format);
    buffer_add_text(buffer, text);
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    if (!length)
        return;
    memmove(buffer->bytes, buffer->bytes + length, buffer->length - length);
    buffer_set_length(buffer, buffer->length - length);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ?: "";
}

char *buffer_take(struct buffer *buffer)
{
    char *bytes = buffer->bytes ?: allocate(1);
    *buffer = (struct buffer){ 0 };
    return bytes;
}

void drop_buffer(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){ 0 };
}

void buffer_drop_bom(struct buffer *buffer)
{
    static const char mark[] = "\uFEFF";
    if (strncmp(buffer_text(buffer), mark, strlen(mark)) == 0)
        buffer_consume(buffer, strlen(mark));
}
