#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "change.h"

enum { PLACES_SHOWN = 5, LINE_SHOWN = 200, LINES_SHOWN = 12, HEADING_REACH = 200 };

static size_t newline_length(const char *at, const char *end)
{
    if (at < end && *at == '\n')
        return 1;
    return end - at >= 2 && at[0] == '\r' && at[1] == '\n' ? 2 : 0;
}

/* The end of the text if it stands at `at`, else NULL. */
static const char *match_at(const char *at, const char *end, struct span text)
{
    for (const char *next = text.bytes, *last = next + text.length; next < last;) {
        size_t ours = newline_length(next, last), theirs = newline_length(at, end);
        if (ours && theirs)
            next += ours, at += theirs;
        else if (at == end || *at++ != *next++)
            return NULL;
    }
    return at;
}

static struct span match_next(struct span file, const char *from, struct span text)
{
    const char *end = file.bytes + file.length;
    size_t anchor = strcspn(text.bytes, "\r\n");
    for (; from < end && (from = memmem(from, (size_t)(end - from), text.bytes, anchor)); from++) {
        bool splits_ending = *from == '\n' && from > file.bytes && from[-1] == '\r';
        const char *stop = splits_ending ? NULL : match_at(from, end, text);
        if (stop)
            return (struct span){ from, (size_t)(stop - from) };
    }
    return (struct span){ NULL, 0 };
}

bool match_exists(struct span file, struct span text)
{
    return match_next(file, file.bytes, text).bytes;
}

/* Bytes that are not UTF-8 may be a letter in the file's own encoding. */
static bool is_in_word(struct span file, const char *at)
{
    if (!(*at & 0x80))
        return isalnum((unsigned char)*at) || *at == '_';
    static pcre2_code *other;
    static pcre2_match_data *found;
    if (!other) {
        other = surely(pcre2_compile((PCRE2_SPTR) "[^\\pL\\pM\\pN]", PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF, &(int){ 0 }, &(size_t){ 0 }, NULL));
        found = surely(pcre2_match_data_create(1, NULL));
    }
    const char *start = at, *end = at + 1;
    while (start > file.bytes && at - start < 3 && is_inside_character(*start))
        start--;
    while (end < file.bytes + file.length && end - start < 4 && is_inside_character(*end))
        end++;
    return pcre2_match(other, (PCRE2_SPTR)start, (size_t)(end - start), 0, 0, found, NULL) < 0;
}

static bool splits_word(struct span file, const char *at)
{
    return at > file.bytes && at < file.bytes + file.length && is_in_word(file, at - 1) &&
           is_in_word(file, at);
}

struct span match_next_whole(struct span file, const char *from, struct span text,
                             size_t *within_words)
{
    for (;; ++*within_words) {
        struct span match = match_next(file, from, text);
        if (!match.bytes)
            return match;
        from = match.bytes + match.length;
        if (!splits_word(file, match.bytes) && !splits_word(file, from))
            return match;
    }
}

static void show_lines(rein_call *call, struct span file, const char *at, size_t count)
{
    struct span rest = span_from_line(file, (size_t)(at - file.bytes));
    for (size_t number = count_newlines(file.bytes, at) + 1; rest.length && count--; number++) {
        struct span line = span_line(rest);
        size_t length = line.length;
        while (length && strchr("\r\n", line.bytes[length - 1]))
            length--;
        rein_format(call, REIN_ERROR, "\n%zu: %.*s", number,
                    (int)(length <= LINE_SHOWN ? length : cut_near(line.bytes, LINE_SHOWN, -1, 0)),
                    line.bytes);
        rest = span_from(rest, line.length);
    }
}

/* Like lines are told apart by the block or [section] that they are in. */
static void show_heading(rein_call *call, struct span file, const char *at)
{
    struct span line = span_line(span_from_line(file, (size_t)(at - file.bytes)));
    size_t indent = indentation(line).length;
    for (int back = 0; back < HEADING_REACH && line.bytes > file.bytes; back++) {
        line = span_line(span_from_line(file, (size_t)(line.bytes - file.bytes) - 1));
        struct span words = span_trim(line);
        if (!words.length || (indentation(line).length >= indent && *line.bytes != '['))
            continue;
        if (words.length <= LINE_SHOWN)
            rein_format(call, REIN_ERROR, "   [under %.*s]", (int)words.length, words.bytes);
        return;
    }
}

static uint8_t pair_at(struct span line, size_t i)
{
    return (uint8_t)(line.bytes[i] * 31 + line.bytes[i + 1]);
}

/* Dice's coefficient over neighbouring bytes, from 0 to 1. */
static double likeness(struct span a, struct span b)
{
    uint32_t pairs[256] = { 0 };
    size_t shared = 0;
    for (size_t i = 0; i + 1 < a.length; i++)
        pairs[pair_at(a, i)]++;
    for (size_t i = 0; i + 1 < b.length; i++)
        if (pairs[pair_at(b, i)])
            pairs[pair_at(b, i)]--, shared++;
    return shared ? 2.0 * (double)shared / (double)(a.length + b.length - 2) : 0;
}

/* Lay the text over the file where its longest line fits best. */
static void show_nearest(rein_call *call, struct span file, struct span text)
{
    struct span key = { text.bytes, 0 };
    each_line(line, text)
        if (span_trim(line).length > key.length)
            key = span_trim(line);
    size_t before = count_newlines(text.bytes, key.bytes);
    size_t count = count_newlines(text.bytes, text.bytes + text.length - 1) + 1;
    key.length = key.length < LINE_SHOWN ? key.length : LINE_SHOWN;

    const char *nearest = NULL;
    double best = 0;
    each_line(line, file) {
        double score = likeness(key, span_trim(line));
        if (score > best)
            best = score, nearest = line.bytes;
    }
    if (!nearest) {
        rein_format(call, REIN_ERROR, " The file starts:");
        return show_lines(call, file, file.bytes, LINES_SHOWN);
    }
    for (size_t i = 0; i < before && i < LINES_SHOWN / 2 && nearest > file.bytes; i++)
        nearest = span_from_line(file, (size_t)(nearest - file.bytes) - 1).bytes;
    rein_format(call, REIN_ERROR, " The nearest lines:");
    show_lines(call, file, nearest, count < LINES_SHOWN ? count : LINES_SHOWN);
}

/* The one place that starts in that line, or one with no bytes. */
static struct span match_in_line(struct span file, struct span text, int64_t number)
{
    struct span rest = file;
    while (--number > 0 && rest.length)
        rest = span_from(rest, span_line(rest).length);
    const char *end = rest.bytes + span_line(rest).length;
    struct span first = match_next(file, rest.bytes, text), none = { NULL, 0 };
    if (!first.bytes || first.bytes >= end)
        return none;
    const char *second = match_next(file, first.bytes + 1, text).bytes;
    return second && second < end ? none : first;
}

int match_once(rein_call *call, const char *path, struct span file, const char *text, int64_t line,
               struct span *match)
{
    struct span wanted = span_of(text), places[PLACES_SHOWN];
    if (line > 0 && (*match = match_in_line(file, wanted, line)).bytes)
        return 0;
    size_t count = 0;
    for (struct span next = match_next(file, file.bytes, wanted);
         next.bytes && !call->cancelled(call); next = match_next(file, next.bytes + 1, wanted))
        if (count++ < PLACES_SHOWN)
            places[count - 1] = next;
    if (call->cancelled(call))
        return -1;
    if (count == 1) {
        *match = places[0];
        return 0;
    }
    if (!file.length)
        return rein_fail(call, "%s is empty." NEXT "write_file with its content.", path);
    if (count > 1) {
        rein_format(
            call, REIN_ERROR,
            "%s is unchanged: your old_text matches %zu places." NEXT
            "edit_file again, with \"line\": N to change the place in line N, or \"all\": true "
            "to change every one, or a longer old_text. The places:",
            path, count);
        for (size_t i = 0; i < count && i < PLACES_SHOWN; i++) {
            show_lines(call, file, places[i].bytes, 1);
            show_heading(call, file, places[i].bytes);
        }
        return -1;
    }
    rein_format(
        call, REIN_ERROR, "%s is unchanged: no match for your old_text." NEXT "edit_file with %s",
        path,
        !is_ascii(wanted) && !is_utf8(file)
            ? "the file's encoding, such as \"encoding\": \"windows-1252\": it is not UTF-8."
            : "an old_text that the file has, without line numbers.");
    show_nearest(call, file, wanted);
    return -1;
}
