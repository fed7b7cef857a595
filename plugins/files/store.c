#include "store.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/xattr.h>

/* Make the open file hold exactly these bytes, on disk. */
static int fill(int fd, struct span content)
{
    for (size_t done = 0; done < content.length;) {
        ssize_t written = pwrite(fd, content.bytes + done, content.length - done, (off_t)done);
        if (written < 0)
            return -1;
        done += (size_t)written;
    }
    return ftruncate(fd, (off_t)content.length) < 0 ? -1 : fdatasync(fd);
}

static int discard(const char *path)
{
    int cause = errno;
    unlink(path);
    errno = cause;
    return -1;
}

static int create(rein_call *call, const char *path, struct span content)
{
    scoped(memory) char *folder = surely(strdup(path));
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(folder, 0777); /* the open below reports a failure */
        *slash = '/';
    }
    scoped(fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return rein_fail(call, "cannot create %s: %m", path);
    if (fill(fd, content) == 0)
        return 0;
    rein_format(call, REIN_ERROR, "cannot write %s: %m", path);
    scoped(memory) char *made = realpath(path, NULL);
    return discard(made ?: path);
}

/* A private copy of the bytes in that folder; its name goes to `name`. */
static int stash(const char *folder, struct span content, char name[PATH_MAX])
{
    snprintf(name, PATH_MAX, "%s/.rein-XXXXXX", folder);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0 || fill(fd, content) == 0)
        return fd;
    close(fd);
    return discard(name);
}

/* Atomic, but it makes another inode, so it suits only a file with no other links or attributes. */
static int replace(const char *file, const char *folder, struct span content)
{
    struct stat status;
    if (stat(file, &status) < 0 || status.st_nlink > 1 || listxattr(file, NULL, 0) > 0)
        return -1;
    char name[PATH_MAX];
    scoped(fd) int fd = stash(folder, content, name);
    if (fd < 0)
        return -1;
    if (flistxattr(fd, NULL, 0) > 0 || fchown(fd, status.st_uid, status.st_gid) < 0 ||
        fchmod(fd, status.st_mode & 07777) < 0 || rename(name, file) < 0)
        return discard(name);
    return 0;
}

static int overwrite(rein_call *call, const char *path, const char *folder, struct span before,
                     struct span after)
{
    scoped(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return rein_fail(call, "cannot write %s: %m", path);
    char name[PATH_MAX];
    const char *safe = access(folder, W_OK) == 0 ? folder : getenv("TMPDIR") ?: "/tmp";
    scoped(fd) int backup = stash(safe, before, name);
    if (backup < 0)
        return rein_fail(call, "cannot back up %s, so it is unchanged: %m", path);

    int status = fill(fd, after);
    if (status < 0) {
        rein_format(call, REIN_ERROR, "cannot write %s: %m", path);
        if (fill(fd, before) < 0)
            return rein_fail(call, "; its old content is in %s", name);
    }
    unlink(name);
    return status;
}

int store(rein_call *call, const char *path, struct span before, struct span after)
{
    if (!before.bytes)
        return create(call, path, after);
    scoped(memory) char *file = realpath(path, NULL);
    /* A rename would get past a file's own write protection. */
    if (!file || access(file, W_OK) < 0)
        return rein_fail(call, "cannot write %s: %m", path);
    scoped(memory) char *copy = surely(strdup(file));
    const char *folder = dirname(copy);
    return replace(file, folder, after) == 0 ? 0 : overwrite(call, path, folder, before, after);
}
