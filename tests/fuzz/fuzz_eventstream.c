/* Amazon's frames: as they come, and as the inside of a frame whose checksums hold. */
#include <arpa/inet.h>
#include <zlib.h>

#include "fuzz.h"
#include "models/converse/converse.h"

static int hear(void *, const char *, const char *, const char *text, size_t length, struct error *)
{
    json_object_put(json_new_bytes(text, length));
    return 0;
}

static void add_number(struct buffer *frame, size_t number)
{
    buffer_add(frame, &(uint32_t){ htonl((uint32_t)number) }, sizeof(uint32_t));
}

static void fuzz(char *bytes, size_t length)
{
    scoped(buffer) struct buffer frame = { 0 };
    add_number(&frame, length + 16);
    add_number(&frame, (uint8_t)bytes[length ? length - 1 : 0]);
    add_number(&frame, crc32_z(0, (uint8_t *)frame.bytes, frame.length));
    buffer_add(&frame, bytes, length);
    add_number(&frame, crc32_z(0, (uint8_t *)frame.bytes, frame.length));
    buffer_add(&frame, bytes, length);
    scoped(stream) struct stream stream = { .on_event = hear };
    eventstream_feed(&stream, frame.bytes, frame.length, &(struct error){ 0 });
}
