/* The state in which the model last saw each file, so that a rewrite cannot lose what someone else
 * saved since. It is kept in the session's folder, which outlives this process. The plugins that
 * run commands compile this in too. */
#pragma once
#include <time.h>

#include "common/tool.h"

/* Differs when the content does. 0 if the file cannot be read. */
uint64_t stamp_of_file(const char *path);
uint64_t stamp_of_open(int fd);
uint64_t hash_of(const void *bytes, size_t length);

void seen_record(const char *path, uint64_t stamp);
/* False too for a file that the model never saw. */
bool seen_differs(const char *path, uint64_t stamp);

/* What a command of the model's changes is no news to it. Nothing tells who wrote a file, so the
 * command gets the credit only for files that it names, and only if it ends too soon for a person
 * to have been at work. A file that it is the first to name counts as seen. Call seen_credit after
 * it, which frees the watch. */
struct seen_watch {
    char *paths; /* an argz vector */
    size_t size;
    time_t started;
};
struct seen_watch seen_watch(const char *command);
void seen_credit(struct seen_watch *watch);
