/* The input is FILE|OLD|NEW. A loose edit differs from the one asked for in blanks alone. */
#include "files/change.h"
#include "target.h"

static bool is_same_but_for_blanks(struct span one, struct span other)
{
    for (;; one = span_from(one, 1), other = span_from(other, 1)) {
        one = span_trim(one), other = span_trim(other);
        if (!one.length || !other.length || *one.bytes != *other.bytes)
            return !one.length && !other.length;
    }
}

static void fuzz(char *bytes, size_t)
{
    const char *file = strsep(&bytes, "|"), *old = strsep(&bytes, "|");
    if (!bytes)
        return;
    scoped(span) struct span fitted = { NULL, 0 }, again = { NULL, 0 };
    struct span match = match_loosely(span_of(file), span_of(old), span_of(bytes), &fitted);
    if (!match.bytes)
        return;
    require(is_same_but_for_blanks(match, span_of(old)));
    require(is_same_but_for_blanks(fitted, span_of(bytes)));
    require(match_loosely(span_of(file), span_of(old), span_of(old), &again).bytes == match.bytes);
    require(memchr(match.bytes, '\r', match.length) || span_equals(again, match));
}
