/* One shell word: quoting, and the expansions that keep it from being known. */
#include <ctype.h>

#include "base/text.h"
#include "policy/reader.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

void reader_doubt(struct reader *reader, const char *what)
{
    if (!reader->script->obscure)
        reader->script->obscure = what;
}

char reader_peek(struct reader *reader)
{
    while (reader->at[0] == '\\' && reader->at[1] == '\n')
        reader->at += 2;
    return *reader->at;
}

bool reader_accept(struct reader *reader, const char *token)
{
    const char *start = reader->at;
    for (; *token; token++, reader->at++)
        if (reader_peek(reader) != *token) {
            reader->at = start;
            return false;
        }
    return true;
}

/* Bytes up to and past `closer`. A backslash before one of `escaped` stands for that byte. */
static void read_until(struct reader *reader, char closer, const char *escaped, struct buffer *text)
{
    for (; *reader->at != closer; reader->at++) {
        if (!*reader->at)
            return reader_doubt(reader, "an unfinished quote");
        reader->at += reader->at[0] == '\\' && reader->at[1] && strchr(escaped, reader->at[1]);
        buffer_add_char(text, *reader->at);
    }
    reader->at++;
}

/* False if the `$` or backquote here is plain text. */
static bool read_expansion(struct reader *reader, struct word *word, struct buffer *text)
{
    const char *start = reader->at;
    if (reader_accept(reader, "`")) {
        scoped(buffer) struct buffer inner = { 0 };
        reader_doubt(reader, "a command substitution");
        read_until(reader, '`', "`\\$", &inner);
        read_nested(reader, buffer_text(&inner));
    } else if (reader_accept(reader, "$(")) {
        reader_doubt(reader, "a command substitution");
        read_bracketed(reader);
    } else if (!reader_accept(reader, "$?")) { /* that one is only ever a number */
        if (!reader_accept(reader, "$") || !reader_peek(reader) ||
            !strchr(NAME_LETTERS "{[@*#$!-", *reader->at)) {
            reader->at = start;
            return false;
        }
        reader_doubt(reader, "a variable");
        reader->at++;
    }
    word->expands = true;
    buffer_add(text, start, (size_t)(reader->at - start));
    return true;
}

void read_interpolated(struct reader *reader, char closer, struct word *word, struct buffer *text)
{
    while (reader_peek(reader) != closer) {
        if (!*reader->at)
            return reader_doubt(reader, "an unfinished quote");
        if (read_expansion(reader, word, text))
            continue;
        reader->at += reader->at[0] == '\\' && reader->at[1] && strchr("$`\"\\", reader->at[1]);
        buffer_add_char(text, *reader->at++);
    }
    reader->at += closer != 0;
}

static bool read_quoted(struct reader *reader, struct word *word, struct buffer *text)
{
    if (reader_accept(reader, "$'")) {
        reader_doubt(reader, "$'…' quoting");
        read_until(reader, '\'', "'\\", text);
    } else if (reader_accept(reader, "$\"")) {
        reader_doubt(reader, "$\"…\" quoting");
        read_interpolated(reader, '"', word, text);
    } else if (reader_accept(reader, "'")) {
        read_until(reader, '\'', "", text);
    } else if (reader_accept(reader, "\"")) {
        read_interpolated(reader, '"', word, text);
    } else if (reader_accept(reader, "\\")) {
        if (*reader->at)
            buffer_add_char(text, *reader->at++);
        else
            reader_doubt(reader, "a backslash at the end");
    } else {
        return false;
    }
    return word->quoted = true;
}

static bool is_assignment(const char *bare)
{
    size_t name = strspn(bare, NAME_LETTERS);
    return name && !isdigit((unsigned char)*bare) &&
           (bare[name] == '=' || text_starts(bare + name, "+="));
}

/* {a,b} and {1..3}, but not git's @{u}..HEAD or @{1}..@{2}. */
static bool has_brace_expansion(const char *bare)
{
    const char *open = strchr(bare, '{'), *comma = open ? strchr(open, ',') : NULL;
    if (comma && strchr(comma, '}'))
        return true;
    bool has_range = false;
    for (bool is_inside = false; *bare && !(has_range && *bare == '}'); bare++) {
        is_inside = *bare == '{' || (is_inside && *bare != '}');
        has_range |= is_inside && bare[0] == '.' && bare[1] == '.';
    }
    return *bare;
}

bool read_word(struct reader *reader, struct word *word)
{
    /* `bare` is the word with a quote mark for each piece in which bash finds no syntax. */
    scoped(buffer) struct buffer text = { 0 }, bare = { 0 };
    *word = (struct word){ 0 };
    for (char next; (next = reader_peek(reader)) && !strchr(" \t\n;&|()<>", next);) {
        if (strchr("$'\"\\`", next) &&
            (read_quoted(reader, word, &text) || read_expansion(reader, word, &text)))
            next = '\'';
        else
            buffer_add_char(&text, *reader->at++);
        buffer_add_char(&bare, next);
    }
    if (!bare.length)
        return false;
    if (has_brace_expansion(bare.bytes))
        reader_doubt(reader, "a brace expansion");
    const char *bracket = strchr(bare.bytes, '[');
    word->globs = strpbrk(bare.bytes, "*?") || (bracket && strchr(bracket, ']'));
    word->tilde = bare.bytes[0] == '~' && bare.bytes[strcspn(bare.bytes, "/'")] != '\'';
    word->assigns = is_assignment(bare.bytes);
    word->text = buffer_take(&text);
    return true;
}

char *words_show(struct words words)
{
    struct buffer out = { 0 };
    for (size_t i = 0; i < words.count; i++) {
        const struct word *word = &words.items[i];
        bool is_plain = !word->quoted || word->expands ||
                        (*word->text && !word->text[strspn(word->text, NAME_LETTERS "-./:%+@")]);
        scoped(memory) char *escaped = is_plain ? NULL : text_replace(word->text, "'", "'\\''");
        buffer_add_text(&out, i ? " " : "");
        if (is_plain)
            buffer_add_text(&out, word->text);
        else
            buffer_printf(&out, "'%s'", escaped);
    }
    return buffer_take(&out);
}
