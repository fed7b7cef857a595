#include "files.h"

#include <dirent.h>
#include <libgen.h>

REIN_PLUGIN("files", REIN_VERSION);
REIN_STATELESS;

enum { NEIGHBOURS_SHOWN = 20 };

/* A misspelt name is then mended without another call. */
int report_missing(rein_call *call, const char *path)
{
    bool is_absent = errno == ENOENT;
    rein_format(call, REIN_ERROR, "cannot read %s: %m", path);
    scoped(memory) char *copy = surely(strdup(path));
    struct dirent **entries;
    int count = is_absent ? scandir(dirname(copy), &entries, NULL, alphasort) : -1, shown = 0;
    for (int i = 0; i < count; i++) {
        if (*entries[i]->d_name != '.' && count <= NEIGHBOURS_SHOWN)
            rein_format(call, REIN_ERROR, "%s%s",
                        shown++ ? ", " : ". Its folder has: ", entries[i]->d_name);
        free(entries[i]);
    }
    if (shown)
        rein_format(call, REIN_ERROR, "." NEXT "%s with the right one of these.", call->tool);
    else if (is_absent)
        rein_format(call, REIN_ERROR, "." NEXT "ls, to find the right path.");
    if (count >= 0)
        free(entries);
    return -1;
}

int open_regular(rein_call *call, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return report_missing(call, path);
    if (S_ISDIR(status.st_mode))
        return rein_fail(call, "%s is a folder." NEXT "%s with a file in it; ls lists them.", path,
                         call->tool);
    if (!S_ISREG(status.st_mode))
        return rein_fail(call, "%s is not a regular file", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? rein_fail(call, "cannot read %s: %m", path) : fd;
}
