#include "fetch/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"

enum { STEP_BYTES = 32 << 20 }; /* between looks at the cancel */

static int copy_bytes(int in, int out, const struct cancel *cancel, struct error *err)
{
    for (ssize_t moved = 1; moved;) {
        if (cancel_check(cancel, err) < 0)
            return -1;
        moved = TEMP_FAILURE_RETRY(sendfile(out, in, NULL, STEP_BYTES));
        if (moved < 0)
            return fail(err, "%m");
    }
    return 0;
}

static int copy_file(const char *from, const char *to, const struct cancel *cancel,
                     struct error *err)
{
    scoped(fd) int in = open(from, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat info;
    if (in < 0 || fstat(in, &info) < 0)
        return fail_usage(err, "cannot read %s: %m", from);
    if (!S_ISREG(info.st_mode))
        return fail_usage(err, "%s is not a file or a folder; save it to a file first", from);
    if (info.st_size > FETCH_SIZE_LIMIT)
        return fail_usage(err, "%s is over 5 GiB; give it to tools with sandbox.mounts", from);

    scoped(memory) char *folder = path_parent(to);
    scoped(memory) char *partial = text_format("%s/.partial-XXXXXX", folder);
    scoped(fd) int out = mkostemp(partial, O_CLOEXEC);
    if (out < 0)
        return fail(err, "cannot write in %s: %m", folder);
    int status = copy_bytes(in, out, cancel, err);
    if (status == 0 && (fchmod(out, (info.st_mode & 0111) | 0644) < 0 || close(take_fd(&out)) < 0 ||
                        rename(partial, to) < 0))
        status = fail(err, "%m");
    if (status == 0)
        return 0;
    unlink(partial);
    return fail_within(err, "cannot copy %s to %s: ", from, folder);
}

/* A link in a folder that someone else made must not bring the user's other files along. */
static bool is_file_within(const char *path, const char *root)
{
    scoped(memory) char *target = realpath(path, NULL);
    struct stat info;
    return target && path_within(target, root) && stat(target, &info) == 0 && S_ISREG(info.st_mode);
}

static void drop_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

static int copy_folder(char *root, const char *to, const struct listener *listener,
                       const struct cancel *cancel, struct error *err)
{
    if (folder_make(to, err) < 0)
        return -1;
    scoped(memory) char *copy = realpath(to, NULL);
    scoped(walk) FTS *walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return fail_usage(err, "cannot read %s: %m", root);

    size_t count = 0;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        const char *path = entry->fts_path;
        scoped(memory) char *target = text_format("%s/%s", to, path + strlen(root));
        int status = 0;
        if (entry->fts_info == FTS_DP)
            continue;
        if (++count > FETCH_FILE_LIMIT)
            return fail_usage(err, "%s holds over %d files; give it to tools with sandbox.mounts",
                              root, FETCH_FILE_LIMIT);
        if (text_is(path, copy))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_D)
            status = folder_make(target, err);
        else if (entry->fts_errno)
            status = fail_usage(err, "cannot read %s: %s", path, strerror(entry->fts_errno));
        else if (entry->fts_info == FTS_F || is_file_within(path, root))
            status = copy_file(path, target, cancel, err);
        else
            event_notice(listener, "%s is left out: it is not a file within %s", path, root);
        if (status < 0)
            return -1;
    }
    return 0;
}

int copy_input(const char *from, const char *to, const struct listener *listener,
               const struct cancel *cancel, struct error *err)
{
    struct stat info;
    if (stat(from, &info) < 0 || !S_ISDIR(info.st_mode))
        return copy_file(from, to, cancel, err);
    scoped(memory) char *root = realpath(from, NULL);
    if (!root)
        return fail_usage(err, "cannot read %s: %m", from);
    return copy_folder(root, to, listener, cancel, err);
}
