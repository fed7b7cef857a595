#include "encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct bom bom_find(const char *bytes, size_t length)
{
    /* UTF-32LE comes first, since its mark starts with that of UTF-16LE. */
    static const struct bom marks[] = {
        { "UTF-32LE", "\xff\xfe\0\0", 4 }, { "UTF-32BE", "\0\0\xfe\xff", 4 },
        { "UTF-16LE", "\xff\xfe", 2 },     { "UTF-16BE", "\xfe\xff", 2 },
        { "UTF-8", "\xef\xbb\xbf", 3 },    { "UTF-8", "", 0 },
    };
    const struct bom *mark = marks;
    while (mark->length && (length < mark->length || memcmp(bytes, mark->bytes, mark->length) != 0))
        mark++;
    return *mark;
}

struct converted encoding_convert(const char *from, const char *to, const char *bytes,
                                  size_t length)
{
    struct converted result = { 0 };
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return result;
    FILE *out = open_memstream(&result.bytes, &result.length);
    if (!out)
        abort();
    char block[1 << 16], *end, *rest = (char *)bytes;
    size_t left = length, room;
    for (int is_full = length > 0; is_full;) {
        end = block, room = sizeof block;
        is_full = iconv(converter, &rest, &left, &end, &room) == SIZE_MAX && errno == E2BIG;
        fwrite(block, 1, (size_t)(end - block), out);
    }
    /* Some encodings hold a character back, or must shift back at the end. */
    end = block, room = sizeof block;
    iconv(converter, NULL, NULL, &end, &room);
    fwrite(block, 1, (size_t)(end - block), out);
    iconv_close(converter);
    if (ferror(out) || fclose(out) != 0)
        abort();
    result.used = length - left;
    return result;
}
