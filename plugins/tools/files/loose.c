/* Finding an edit's lines when the model has only their blanks wrong. */
#include "change.h"

enum {
    LINES_LIMIT = 200, /* each line of the file may be compared with that many */
    SHIFT_LIMIT = 100, /* bytes */
};

/* What turns the model's indentation into the file's. */
struct shift {
    struct span dropped, added;
};

static struct span first_filled_line(struct span text)
{
    each_line(line, text)
        if (span_trim(line).length)
            return line;
    return span_from(text, text.length);
}

static struct shift shift_between(struct span given, struct span found)
{
    struct shift shift = { indentation(given), indentation(found) };
    while (shift.dropped.length && shift.added.length &&
           shift.dropped.bytes[shift.dropped.length - 1] ==
               shift.added.bytes[shift.added.length - 1])
        shift.dropped.length--, shift.added.length--;
    return shift;
}

static bool starts_with(struct span text, struct span start)
{
    return text.length >= start.length && !memcmp(text.bytes, start.bytes, start.length);
}

/* Where tabs stand for spaces, one depth does not tell what another would be. */
static bool can_shift(struct shift shift, struct span line)
{
    return shift.dropped.length && shift.added.length
               ? span_equals(indentation(line), shift.dropped)
               : starts_with(indentation(line), shift.dropped);
}

static bool is_shifted(struct shift shift, struct span given, struct span found)
{
    return can_shift(shift, given) && starts_with(indentation(found), shift.added) &&
           span_equals(span_from(indentation(given), shift.dropped.length),
                       span_from(indentation(found), shift.added.length));
}

/* The start of `rest` that has the same words in each line, or a span with no bytes. */
static struct span same_words(struct span rest, struct span old)
{
    struct span match = { rest.bytes, 0 };
    each_line(given, old) {
        struct span found = span_line(span_from(rest, match.length));
        bool is_past_end = !span_ends_line(found) && !span_trim(found).length;
        if (is_past_end || !span_equals(span_trim(given), span_trim(found)))
            return (struct span){ NULL, 0 };
        match.length += (span_ends_line(given) ? found : without_ending(found)).length;
    }
    return match;
}

static bool is_shifted_alike(struct shift shift, struct span old, struct span match)
{
    each_line(given, old) {
        struct span found = span_line(match);
        if (span_trim(given).length && !is_shifted(shift, given, found))
            return false;
        match = span_from(match, found.length);
    }
    return true;
}

/* What the model wrote, and the same lines as the file has them. */
struct pair {
    struct span old, match;
};

/* The file's form of a line that the edit only repeats, or one with no bytes. Moves past it. */
static struct span take_repeated(struct pair *pair, struct span line)
{
    for (struct pair rest = *pair; rest.old.length;) {
        struct span given = span_line(rest.old), found = span_line(rest.match);
        rest =
            (struct pair){ span_from(rest.old, given.length), span_from(rest.match, found.length) };
        if (span_equals(without_ending(given), line))
            return *pair = rest, without_ending(found);
    }
    return (struct span){ NULL, 0 };
}

static bool write_shifted(FILE *out, struct shift shift, struct span line)
{
    if (!span_trim(line).length)
        return true;
    if (!can_shift(shift, line))
        return false;
    fwrite(shift.added.bytes, 1, shift.added.length, out);
    return fwrite(line.bytes + shift.dropped.length, 1, line.length - shift.dropped.length, out);
}

/* Owned, or with no bytes if a line cannot be shifted. */
static struct span fit(struct shift shift, struct pair pair, struct span text)
{
    char *bytes = NULL;
    size_t length;
    bool is_possible = true;
    FILE *out = surely(open_memstream(&bytes, &length));
    each_line(line, text) {
        struct span kept = take_repeated(&pair, without_ending(line));
        if (kept.bytes)
            fwrite(kept.bytes, 1, kept.length, out);
        else
            is_possible &= write_shifted(out, shift, without_ending(line));
        fputs(span_ends_line(line) ? "\n" : "", out);
    }
    fclose(out);
    if (is_possible)
        return (struct span){ surely(bytes), length };
    free(bytes);
    return (struct span){ NULL, 0 };
}

static struct span only_place(struct span file, struct span old)
{
    struct span only = { NULL, 0 }, text = span_from(file, mark_length(file));
    each_line(line, text) {
        struct span match = same_words(span_from(text, (size_t)(line.bytes - text.bytes)), old);
        if (match.bytes && only.bytes)
            return (struct span){ NULL, 0 };
        only = match.bytes ? match : only;
    }
    return only;
}

struct span match_loosely(struct span file, struct span old, struct span new, struct span *fitted)
{
    struct span none = { NULL, 0 }, first = first_filled_line(old), next = first_filled_line(new);
    /* An edit that is about indentation must have it right. */
    bool reindents = next.length && !span_equals(indentation(first), indentation(next));
    if (!first.length || reindents || file.length > SOURCE_LIMIT ||
        count_newlines(old.bytes, old.bytes + old.length) > LINES_LIMIT ||
        count_newlines(new.bytes, new.bytes + new.length) > LINES_LIMIT)
        return none;
    struct span match = only_place(file, old);
    if (!match.bytes)
        return none;
    struct shift shift = shift_between(first, first_filled_line(match));
    if (shift.added.length > SHIFT_LIMIT || !is_shifted_alike(shift, old, match))
        return none;
    if (span_ends_line(old) && !span_ends_line(match))
        new = without_ending(new);
    *fitted = fit(shift, (struct pair){ old, match }, new);
    return fitted->bytes ? match : none;
}
