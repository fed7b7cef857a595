#include "api/image.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

enum { IMAGE_LIMIT = 4 << 20 };

char *image_encode(const char *folder, json_object *image, bool as_url)
{
    const char *file = json_string(image, "file") ?: "/", *mime = json_string(image, "mime") ?: "";
    scoped(memory) char *path = text_format("%s/%s", folder, file);
    scoped(buffer) struct buffer bytes = { 0 };
    if (strchr(file, '/') || !text_starts(mime, "image/") ||
        file_read(path, IMAGE_LIMIT, &bytes, &(struct error){ 0 }) < 0)
        return NULL;
    struct buffer encoded = { 0 };
    if (as_url)
        buffer_printf(&encoded, "data:%s;base64,", mime);
    base64_add(&encoded, bytes.bytes, bytes.length);
    return buffer_take(&encoded);
}
