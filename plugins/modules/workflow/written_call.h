/* Models sometimes write a call as text. It is never run, for it may be only an example. */
#pragma once
#include "api/tool.h"

enum written_call {
    WRITTEN_NONE,    /* there is none, or the text plainly only quotes one */
    WRITTEN_UNCLEAR, /* in a code block that the text goes on from, as an answer might */
    WRITTEN_CALL,
};

enum written_call written_call_in(const char *text, const struct tools *tools);
