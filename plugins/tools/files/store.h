#pragma once
#include "files.h"

/* A file as it was found. `content.bytes` is NULL if there was none. */
struct stored {
    struct span content;
    uint64_t stamp;
};

/* Give the file new content and keep the rest of it: links, owner, mode and attributes. A failure
 * leaves the old content, or what another program has saved since. A new file gets its folders. */
int store(rein_call *call, const char *path, struct stored before, struct span after);

#define CUT_SHORT "A change to %s was cut short, so it may be half done. The old content is in %s."

/* The copy of the old content that a power cut or SIGKILL left of a change in place, or NULL. */
char *store_find_backup(const char *path);
