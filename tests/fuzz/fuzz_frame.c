/* What a host may send: frames, and in them the tools that it declares. */
#include "api/frame.h"
#include "fuzz.h"
#include "loader/manifest.h"

static void fuzz(char *bytes, size_t length)
{
    struct error err;
    struct frame frame;
    for (size_t size; (size = frame_parse(bytes, length, &frame)); bytes += size, length -= size) {
        require(size <= length);
        json_object_put(json_new_bytes(frame.bytes, frame.length));
    }
    scoped(json) json_object *note = json_parse_object(bytes, length, &err);
    json_object_put(tool_from_note(note, &err));
}
