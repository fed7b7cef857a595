#include "files.h"

#include <fcntl.h>

REIN_PLUGIN("files", REIN_VERSION);

size_t count_newlines(const char *from, const char *to)
{
    size_t count = 0;
    for (; (from = memchr(from, '\n', (size_t)(to - from))); from++)
        count++;
    return count;
}

int open_regular(rein_call *call, const char *path, struct stat *status)
{
    if (stat(path, status) < 0)
        return rein_fail(call, "cannot read %s: %m", path);
    if (S_ISDIR(status->st_mode))
        return rein_fail(call, "%s is a folder: list it with ls", path);
    if (!S_ISREG(status->st_mode))
        return rein_fail(call, "%s is not a regular file", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? rein_fail(call, "cannot read %s: %m", path) : fd;
}
