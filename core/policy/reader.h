/* What the two halves of the script reader share: word.c reads words, script.c the rest. */
#pragma once
#include "base/buffer.h"
#include "policy/script.h"

struct heredoc {
    struct word end;
    bool strips_tabs;
};

struct reader {
    struct script *script;
    const char *at;
    int depth;
    struct heredoc *heredocs; /* whose bodies start at the next line */
    size_t heredoc_count;
};

void reader_doubt(struct reader *reader, const char *what);
/* The next byte, past any backslash and newline. */
char reader_peek(struct reader *reader);
bool reader_accept(struct reader *reader, const char *token);
/* False if no word starts here. */
bool read_word(struct reader *reader, struct word *word);
/* Text in which `$` and backquotes are live, up to and past `closer`. */
void read_interpolated(struct reader *reader, char closer, struct word *word, struct buffer *text);
/* Commands up to and past the next unmatched `)`. */
void read_bracketed(struct reader *reader);
/* Commands in a text of their own. */
void read_nested(struct reader *reader, const char *text);
