/* Cutting a streamed reply into events. stream.c does it for server-sent events. */
#pragma once
#include "base/text.h"

enum { STREAM_EVENT_LIMIT = 32 << 20 };

struct stream {
    /* `name` may be empty. An Amazon exception's is "error", with its type in `detail`. */
    int (*on_event)(void *context, const char *name, const char *detail, const char *data,
                    size_t length, struct error *err);
    void *context;

    struct buffer unread, name, data;
    bool after_return; /* the last byte was a CR, which an LF may follow */
};

/* Bytes may be split anywhere. A length of 0 ends the stream. */
typedef int stream_feed(struct stream *stream, const char *bytes, size_t length, struct error *err);
stream_feed sse_feed;

void drop_stream(struct stream *stream);
