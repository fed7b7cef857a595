#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <sys/xattr.h>

#include "change.h"
#include "seen.h"

#define SAVED_MEANWHILE "%s was not written: another program has just saved it." NEXT "read_file."

/* A file, and the names beside it that a change uses. These are the same each time, so that the
 * next change finds what a crash has left. */
struct place {
    char file[PATH_MAX], folder[PATH_MAX], draft[PATH_MAX + 32], backup[PATH_MAX + 32];
};

static void locate(struct place *place, const char *path)
{
    if (!realpath(path, place->file))
        snprintf(place->file, sizeof place->file, "%s", path);
    scoped(memory) char *copy = surely(strdup(place->file));
    snprintf(place->folder, sizeof place->folder, "%s", dirname(copy));
    const char *name = strrchr(place->file, '/') ? strrchr(place->file, '/') + 1 : place->file;
    uint64_t hash = hash_of(name, strlen(name));
    snprintf(place->draft, sizeof place->draft, "%s/.rein-%016" PRIx64 ".new", place->folder, hash);
    const char *safe = access(place->folder, W_OK) == 0 ? place->folder : getenv("REIN_SESSION_DIR") ?: "/tmp";
    snprintf(place->backup, sizeof place->backup, "%s/.rein-%016" PRIx64 ".old", safe, hash);
}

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

/* A new file with that content. Where the file system allows, it has no name until it is whole. */
static int make(const char *name, mode_t mode, struct span content)
{
    scoped(memory) char *copy = surely(strdup(name));
    int fd = open(dirname(copy), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
    if (fd >= 0 && fill(fd, content) == 0 &&
        linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
        return fd;
    drop_fd(&fd);
    fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0 || fill(fd, content) == 0)
        return fd;
    close(fd);
    return discard(name);
}

static int create(rein_call *call, const char *path, struct span content)
{
    scoped(memory) char *folder = surely(strdup(path));
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(folder, 0777); /* making the file reports a failure */
        *slash = '/';
    }
    scoped(fd) int fd = make(path, 0666, content);
    if (fd >= 0)
        return 0;
    if (errno != EEXIST)
        return rein_fail(call, "cannot create %s: %m", path);
    if (access(path, F_OK) == 0)
        return rein_fail(call, SAVED_MEANWHILE, path);
    /* It is a link to a file that is not there yet. */
    if ((fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return rein_fail(call, "cannot create %s: %m", path);
    if (fill(fd, content) == 0)
        return 0;
    rein_format(call, REIN_ERROR, "cannot write %s: %m", path);
    scoped(memory) char *made = realpath(path, NULL);
    return discard(made ?: path);
}

/* Atomic, but it makes another inode, so it suits only a file with no other links or attributes. */
static int replace(const struct place *place, struct stored before, struct span after)
{
    struct stat status;
    if (stat(place->file, &status) < 0 || status.st_nlink > 1 ||
        listxattr(place->file, NULL, 0) > 0)
        return -1;
    unlink(place->draft);
    scoped(fd) int fd = make(place->draft, 0600, after);
    if (fd < 0)
        return -1;
    if (flistxattr(fd, NULL, 0) > 0 || fchown(fd, status.st_uid, status.st_gid) < 0 ||
        fchmod(fd, status.st_mode & 07777) < 0 || stamp_of_file(place->file) != before.stamp ||
        rename(place->draft, place->file) < 0)
        return discard(place->draft);
    return 0;
}

static int overwrite(rein_call *call, const char *path, const struct place *place,
                     struct stored before, struct span after)
{
    scoped(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return rein_fail(call, "cannot write %s: %m", path);
    scoped(fd) int backup = make(place->backup, 0600, before.content);
    if (backup < 0)
        return rein_fail(call, "cannot back up %s, so it is unchanged: %m", path);

    int status = 0;
    if (stamp_of_file(path) != before.stamp) {
        status = rein_fail(call, SAVED_MEANWHILE, path);
    } else if (fill(fd, after) < 0) {
        status = rein_fail(call, "cannot write %s: %m", path);
        if (fill(fd, before.content) < 0)
            return rein_fail(call, "; its old content is in %s", place->backup);
    }
    unlink(place->backup);
    return status;
}

static int rewrite(rein_call *call, const char *path, struct stored before, struct span after)
{
    /* A rename would get past a file's own write protection. */
    if (access(path, W_OK) < 0)
        return rein_fail(call, "cannot write %s: %m", path);
    struct place place;
    locate(&place, path);
    return replace(&place, before, after) == 0 ? 0 : overwrite(call, path, &place, before, after);
}

int store(rein_call *call, const char *path, struct stored before, struct span after)
{
    /* When rein is killed, its sandbox ends this process with a signal and waits a moment. */
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    int status =
        before.content.bytes ? rewrite(call, path, before, after) : create(call, path, after);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return status;
}

char *store_find_backup(const char *path)
{
    struct place place;
    locate(&place, path);
    return access(place.backup, F_OK) == 0 ? surely(strdup(place.backup)) : NULL;
}
