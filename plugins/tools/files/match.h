#pragma once
#include "files.h"

/* The one place in the file that holds the text, with either kind of line ending. With none or
 * several, the call fails and is told the nearest lines. */
int match_once(rein_call *call, const char *path, struct span file, const char *text,
               struct span *match);
