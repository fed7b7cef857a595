#include "terminal/markdown.h"

#include <ctype.h>

/* How far to look for a closing mark. It bounds both the delay and the work for each piece. */
enum { LOOKAHEAD = 240 };

/* The rest of the current line, as far as it is known or worth looking. */
struct window {
    const char *text;
    size_t length;
    bool complete;
};

static size_t count_run(struct window window, size_t from, const char *set)
{
    size_t at = from;
    while (at < window.length && strchr(set, window.text[at]))
        at++;
    return at - from;
}

/* Decide what kind of line this is. Gives the bytes used, or -1 while that cannot be told. */
static long begin_line(struct markdown *markdown, struct screen *screen, struct window window)
{
    size_t indent = count_run(window, 0, " "), marks = count_run(window, indent, "#`*->");
    if (indent + marks == window.length && !window.complete)
        return -1;
    const char *mark = window.text + indent;
    bool spaced = marks && mark[marks] == ' ';
    size_t ticks = count_run(window, indent, "`");

    markdown->in_line = true;
    markdown->after_word = false;
    markdown->literal = markdown->fence > 0;
    markdown->line_style = markdown->fence ? CYAN : PLAIN;
    if (ticks >= (markdown->fence ?: 3)) {
        markdown->fence = markdown->fence ? 0 : ticks;
        markdown->literal = true;
        markdown->line_style = DIM;
        return 0;
    }
    if (markdown->fence || !spaced)
        return 0;
    if (!indent && count_run(window, 0, "#") == marks) {
        markdown->line_style = BOLD;
    } else if (marks == 1 && strchr("*->", *mark)) {
        screen_put(screen, PLAIN, window.text, indent);
        screen_print(screen, DIM, "%s ", *mark == '>' ? "│" : "•");
    } else {
        return 0;
    }
    return indent + marks + 1;
}

static bool is_word(char byte)
{
    return isalnum((unsigned char)byte);
}

/* Where the span that opens the window with `marks` backticks or stars closes, or 0. */
static size_t find_closer(struct window window, size_t marks)
{
    const char set[] = { window.text[0], '\0' };
    for (size_t at = marks; at < window.length;) {
        size_t run = count_run(window, at, set);
        if (at + run == window.length && !window.complete)
            break;
        bool hugs = window.text[at - 1] != ' ' && !is_word(window.text[at + run]);
        if (run == marks && (*set == '`' || hugs))
            return at;
        at += run ?: 1;
    }
    return 0;
}

/* Show the span that a mark opens, or else the mark as it is. Gives what begin_line does. */
static long put_span(struct markdown *markdown, struct screen *screen, struct window window)
{
    bool code = *window.text == '`';
    size_t marks = count_run(window, 0, code ? "`" : "*");
    /* The stars of 2*3, a * b and *.c are text. */
    bool opens = code || (!markdown->after_word && !strchr(" ./", window.text[marks] ?: 'a'));
    size_t closer = opens ? find_closer(window, marks) : 0;
    if (!closer && !window.complete && (opens || marks == window.length))
        return -1;
    if (!closer) {
        screen_put(screen, markdown->line_style, window.text, marks);
        return marks;
    }
    enum style style = code ? CYAN : marks == 1 ? ITALIC : BOLD;
    screen_put(screen, style, window.text + marks, closer - marks);
    markdown->after_word = false;
    return closer + marks;
}

static long put_next(struct markdown *markdown, struct screen *screen, const char *text, bool last)
{
    size_t known = strnlen(text, LOOKAHEAD + 1);
    const char *newline = memchr(text, '\n', known);
    struct window window = {
        .text = text,
        .length = newline ? (size_t)(newline - text) : known - (known > LOOKAHEAD),
        .complete = last || newline || known > LOOKAHEAD,
    };
    if (!markdown->in_line)
        return begin_line(markdown, screen, window);
    if (*text == '\n') {
        screen_put(screen, PLAIN, text, 1);
        markdown->in_line = false;
        return 1;
    }
    size_t plain = strcspn(text, markdown->literal ? "\n" : "\n`*");
    if (!plain)
        return put_span(markdown, screen, window);
    screen_put(screen, markdown->line_style, text, plain);
    markdown->after_word = is_word(text[plain - 1]);
    return plain;
}

static void put_held(struct markdown *markdown, struct screen *screen, bool last)
{
    size_t used = 0;
    while (used < markdown->held.length) {
        long more = put_next(markdown, screen, markdown->held.bytes + used, last);
        if (more < 0)
            break;
        used += more;
    }
    buffer_consume(&markdown->held, used);
}

void markdown_add(struct markdown *markdown, struct screen *screen, const char *bytes,
                  size_t length)
{
    /* Carriage returns go, so that CRLF is one line end. Escaping leaves no NUL in what is held. */
    for (const char *at = bytes, *end = bytes + length; at < end;) {
        const char *stop = memchr(at, '\r', end - at) ?: end;
        if (screen_is_styled(screen))
            text_escape(&markdown->held, at, stop - at);
        else
            screen_put(screen, PLAIN, at, stop - at);
        at = stop + (stop < end);
    }
    put_held(markdown, screen, false);
}

void markdown_end(struct markdown *markdown, struct screen *screen)
{
    put_held(markdown, screen, true);
    drop_buffer(&markdown->held);
    *markdown = (struct markdown){ 0 };
}
