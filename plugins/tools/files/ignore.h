/* What git ignores. */
#pragma once
#include "files.h"

/* The rules of the folders from the repository's root down to the one being searched. */
struct ignores {
    struct ignore_rule *rules;
    size_t count;
};

/* Add the rules of that folder, given as an absolute path. */
void ignores_enter(struct ignores *ignores, const char *folder);
/* Add those of the folders above it, as far up as its repository goes. */
void ignores_inherit(struct ignores *ignores, const char *folder);
/* Forget all but the first `count`. */
void ignores_leave(struct ignores *ignores, size_t count);
bool is_ignored(const struct ignores *ignores, const char *path, bool is_folder);
void drop_ignores(struct ignores *ignores);
