#include "models/stream.h"

void drop_stream(struct stream *stream)
{
    drop_buffer(&stream->unread);
    drop_buffer(&stream->name);
    drop_buffer(&stream->data);
}

static int sse_line(struct stream *stream, const char *line, size_t length, struct error *err)
{
    if (!length) {
        int status = !stream->data.length
                         ? 0
                         : stream->on_event(stream->context, buffer_text(&stream->name), "",
                                            stream->data.bytes, stream->data.length - 1, err);
        buffer_set_length(&stream->name, 0);
        buffer_set_length(&stream->data, 0);
        return status;
    }
    const char *end = line + length, *colon = memchr(line, ':', length);
    const char *value = colon ? colon + 1 + (colon[1] == ' ') : end;
    line += text_starts(line, "\uFEFF") ? strlen("\uFEFF") : 0;
    if (text_starts(line, "event:")) {
        buffer_set_length(&stream->name, 0);
        buffer_add(&stream->name, value, (size_t)(end - value));
    } else if (text_starts(line, "data:")) {
        buffer_add(&stream->data, value, (size_t)(end - value));
        buffer_add_char(&stream->data, '\n');
    }
    return 0;
}

int sse_feed(struct stream *stream, const char *bytes, size_t length, struct error *err)
{
    if (!length) /* a last event may lack its blank line */
        return sse_feed(stream, "\n\n", 2, err);
    for (const char *end = bytes + length, *stop; bytes < end; bytes = stop + 1) {
        for (stop = bytes; stop < end && *stop != '\n' && *stop != '\r';)
            stop++;
        buffer_add(&stream->unread, bytes, (size_t)(stop - bytes));
        if (stream->unread.length + stream->data.length > STREAM_EVENT_LIMIT)
            return fail(err, "an event of the reply is over %d MiB", STREAM_EVENT_LIMIT >> 20);
        if (stop == end)
            break;
        bool ends_pair = stream->after_return && *stop == '\n' && !stream->unread.length;
        stream->after_return = *stop == '\r';
        if (!ends_pair &&
            sse_line(stream, buffer_text(&stream->unread), stream->unread.length, err) < 0)
            return -1;
        buffer_set_length(&stream->unread, 0);
    }
    return 0;
}
