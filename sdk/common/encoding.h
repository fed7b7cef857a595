/* Byte order marks and iconv, for both the core and the shipped tools. It is not installed. */
#pragma once
#include <stddef.h>

enum { BOM_LIMIT = 4 };

struct bom {
    const char *encoding; /* as iconv names it */
    const char *bytes;
    size_t length;
};

/* The mark that the bytes start with. With none, its length is 0 and its encoding UTF-8. */
struct bom bom_find(const char *bytes, size_t length);

struct converted {
    char *bytes; /* terminated; the caller frees it */
    size_t length;
    size_t used; /* of the input: all of it, or up to the first character that has no equal */
};

/* `bytes` is NULL if iconv lacks one of the encodings. */
struct converted encoding_convert(const char *from, const char *to, const char *bytes,
                                  size_t length);
