/* Amazon's frames: two lengths and their CRC, headers, a payload, and a CRC of all. */
#include <zlib.h>

#include "models/converse/converse.h"

enum { PRELUDE = 12, CHECKSUM = 4, TYPE_BYTES = 6, TYPE_TEXT = 7 };

static uint32_t number_at(const uint8_t *at, size_t length)
{
    uint32_t number = 0;
    while (length--)
        number = number << 8 | *at++;
    return number;
}

static bool checksum_holds(const uint8_t *bytes, size_t length)
{
    return crc32_z(0, bytes, length) == number_at(bytes + length, CHECKSUM);
}

/* The header's text, or NULL if it is missing or the headers are malformed. */
static char *header_of(const uint8_t *at, const uint8_t *end, const char *wanted)
{
    static const uint8_t sizes[] = { 0, 0, 1, 2, 4, 8, 2, 2, 8, 16 };
    while (at < end && end - at >= *at + 2) {
        bool is_wanted = *at == strlen(wanted) && memcmp(at + 1, wanted, *at) == 0;
        uint8_t type = at[*at + 1];
        at += *at + 2;
        if (type >= sizeof sizes || end - at < sizes[type])
            break;
        uint32_t length = type == TYPE_BYTES || type == TYPE_TEXT ? number_at(at, 2) : 0;
        at += sizes[type];
        if (end - at < length)
            break;
        if (is_wanted)
            return strndup((const char *)at, length);
        at += length;
    }
    return NULL;
}

static int deliver_frame(struct stream *stream, const uint8_t *frame, size_t size,
                         struct error *err)
{
    const uint8_t *headers = frame + PRELUDE, *payload = headers + number_at(frame + 4, 4);
    scoped(memory) char *name = header_of(headers, payload, ":event-type");
    scoped(memory) char *fault = header_of(headers, payload, ":exception-type")
                                     ?: header_of(headers, payload, ":error-code");
    scoped(memory) char *message = header_of(headers, payload, ":error-message");
    return stream->on_event(stream->context, fault ? "error" : name ?: "", fault ?: "", message ?: (const char *)payload,
                            message ? strlen(message) : (size_t)(frame + size - CHECKSUM - payload), err);
}

int eventstream_feed(struct stream *stream, const char *bytes, size_t length, struct error *err)
{
    buffer_add(&stream->unread, bytes, length);
    size_t used = 0;
    for (size_t size; stream->unread.length - used >= PRELUDE; used += size) {
        const uint8_t *frame = (const uint8_t *)stream->unread.bytes + used;
        size = number_at(frame, 4);
        if (!checksum_holds(frame, PRELUDE - CHECKSUM) || size > STREAM_EVENT_LIMIT ||
            size < (size_t)PRELUDE + CHECKSUM + number_at(frame + 4, 4))
            return fail(err, "a frame of the reply has a damaged length");
        if (stream->unread.length - used < size)
            break;
        if (!checksum_holds(frame, size - CHECKSUM))
            return fail(err, "a frame of the reply has a wrong checksum");
        if (deliver_frame(stream, frame, size, err) < 0)
            return -1;
    }
    buffer_consume(&stream->unread, used);
    return 0;
}
