/* New text for a file, with the line endings that the file has. Results are owned. */
#pragma once
#include "files.h"

/* The file with `text` in the place of `match`, which is a part of it. */
struct span splice_piece(struct span file, struct span match, struct span text);
/* `text` in the place of all the file but its byte order mark. */
struct span splice_whole(struct span file, struct span text);
