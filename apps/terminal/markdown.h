/* Light styles for Markdown as it streams: headings, lists, quotes, code, bold and italics.
 * However the text is cut into pieces, it looks the same. A plain screen gets it unchanged. */
#pragma once
#include "terminal/screen.h"

/* Zeroed to begin with. */
struct markdown {
    struct buffer held; /* what cannot be styled until more has come */
    size_t fence;       /* the backticks that opened the code block, or 0 outside one */
    bool in_line, literal, after_word;
    enum style line_style;
};

void markdown_add(struct markdown *markdown, struct screen *screen, const char *bytes,
                  size_t length);

/* Show what was held back, and be as new. */
void markdown_end(struct markdown *markdown, struct screen *screen);
