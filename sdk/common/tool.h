/* What the shipped tools share, beyond the public header. It is not installed. */
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <rein/plugin.h>
#include <sys/stat.h>
#include <unistd.h>

/* Starts the cure in an error. A small model passes a bare order on to the user, so the cure says
 * whose step it is and names the tool. */
#define NEXT " Your next step is to call "

/* Without memory a tool can do nothing useful, and rein starts the plugin again. */
static inline void *surely(void *allocation)
{
    if (!allocation)
        abort();
    return allocation;
}

#define scoped(kind) __attribute__((cleanup(drop_##kind)))

static inline void drop_memory(void *pointer)
{
    free(*(void **)pointer);
}

static inline void drop_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
