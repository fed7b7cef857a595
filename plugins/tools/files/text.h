/* A file as UTF-8, whatever it is stored in. A byte order mark names the encoding; else the caller
 * may; else it is UTF-8. Nothing is guessed. */
#pragma once
#include "files.h"

#define MARK "\uFEFF"

/* The pattern keeps out iconv's suffixes, which drop or replace characters. */
#define ENCODING_PARAMETER \
    REIN_OPTIONAL(REIN_STRING(encoding, "Only if not UTF-8.", "pattern" : "^[^/]*$"))
#define WITH_ENCODING "with its encoding, such as \"encoding\": \"windows-1252\"."

/* The encoding of a file that starts so, or NULL for UTF-8. `given` may be NULL. */
const char *encoding_of(struct span start, const char *given);
/* Fail the call unless iconv has it. */
int encoding_check(rein_call *call, const char *given);

/* Owned. `bytes` is NULL unless all could be converted. */
struct span convert(const char *from, const char *to, struct span bytes);

/* How to go on with a file that starts so, or NULL for text. */
const char *why_not_text(struct span start);

bool is_ascii(struct span bytes);
bool is_utf8(struct span bytes);

static inline size_t mark_length(struct span utf8)
{
    return utf8.length >= strlen(MARK) && !memcmp(utf8.bytes, MARK, strlen(MARK)) ? strlen(MARK)
                                                                                  : 0;
}

/* Read all of an open file, of at most EDIT_LIMIT bytes. Gives NULL, or why not. */
const char *read_whole(int fd, struct span *content);
/* If the open file is in another encoding, swap it for a UTF-8 copy. Gives NULL, or why not. */
const char *reopen_as_utf8(int *fd, const char *given);
