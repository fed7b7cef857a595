/* The chat's input line, with history. A paste is one message, whatever newlines it holds. */
#pragma once
#include "base/cancel.h"

enum editor_outcome {
    EDITOR_LINE,
    EDITOR_SWITCH, /* Ctrl+E on an empty line */
    EDITOR_CANCELLED,
    EDITOR_END,
};

/* Where stdin is no terminal, it reads plain lines. */
struct editor *editor_open(struct cancel *cancel);
void drop_editor(struct editor **editor);
/* `typed` is what was typed ahead. `*line` is the caller's. */
enum editor_outcome editor_read(struct editor *editor, const char *prompt, const char *typed,
                                char **line);
