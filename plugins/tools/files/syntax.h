/* A quick check of a file's syntax, chosen by its name. It runs no program. */
#pragma once
#include "files.h"

struct flaw {
    size_t line; /* 0 if none was found */
    char what[120];
};

/* A text of an unknown kind, or one too large or deep to judge, has none. */
struct flaw syntax_flaw(const char *path, struct span text);
