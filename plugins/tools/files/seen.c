#include "seen.h"

#include <argz.h>
#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>

/* One file for each path, named by its hash. Another layout needs another folder. */
#define FOLDER ".rein-seen-1"

struct record {
    uint64_t stamp;
    char path[PATH_MAX]; /* resolved; stored without its terminator */
};

enum {
    HASHED_LIMIT = 1 << 20, /* a larger file is known by its size and time, so paging stays cheap */
    BRIEF_SECONDS = 5,
};

uint64_t hash_of(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (const uint8_t *byte = bytes; length--; byte++)
        hash = (hash ^ *byte) * 0x100000001b3;
    return hash;
}

uint64_t stamp_of_open(int fd)
{
    static char content[HASHED_LIMIT];
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    if (status.st_size > HASHED_LIMIT)
        return hash_of(&status.st_mtim, sizeof status.st_mtim) ^ (uint64_t)status.st_size;
    ssize_t length = pread(fd, content, sizeof content, 0);
    return length < 0 ? 0 : hash_of(content, (size_t)length);
}

uint64_t stamp_of_file(const char *path)
{
    scoped(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return stamp_of_open(fd);
}

static int open_folder(bool makes)
{
    scoped(fd) int session = open(getenv("REIN_SESSION_DIR") ?: "", O_PATH | O_CLOEXEC);
    if (makes)
        mkdirat(session, FOLDER, 0700);
    return openat(session, FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int open_record(const char *resolved, int flags)
{
    char name[17];
    snprintf(name, sizeof name, "%016" PRIx64, hash_of(resolved, strlen(resolved)));
    scoped(fd) int folder = open_folder(flags & O_CREAT);
    return openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
}

/* Takes `fd`. */
static bool read_record(int fd, struct record *record)
{
    scoped(fd) int taken = fd;
    *record = (struct record){ 0 };
    return read(taken, record, sizeof *record - 1) > (ssize_t)sizeof record->stamp;
}

void seen_record(const char *path, uint64_t stamp)
{
    struct record record = { stamp, "" };
    scoped(fd) int fd =
        realpath(path, record.path) ? open_record(record.path, O_WRONLY | O_CREAT) : -1;
    if (fd >= 0 && write(fd, &record, sizeof stamp + strlen(record.path)) < 0)
        perror("cannot record that the file was read");
}

bool seen_differs(const char *path, uint64_t stamp)
{
    struct record record;
    scoped(memory) char *resolved = realpath(path, NULL);
    return resolved && read_record(open_record(resolved, O_RDONLY), &record) &&
           record.stamp != stamp;
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || (letter && strchr("._-", letter));
}

static bool names(const char *command, const char *name)
{
    for (const char *at = command; *name && (at = strstr(at, name)); at++)
        if ((at == command || !is_in_name(at[-1])) && !is_in_name(at[strlen(name)]))
            return true;
    return false;
}

/* By name alone, since the command may change folder. */
static void watch_known(struct seen_watch *watch, const char *command)
{
    int fd = open_folder(false);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        struct record record;
        if (read_record(openat(fd, entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC), &record) &&
            names(command, basename(record.path)) && stamp_of_file(record.path) == record.stamp)
            argz_add(&watch->paths, &watch->size, record.path);
    }
    closedir(folder);
}

/* `cat FILE` is a way to read it too. */
static void record_new(const char *command)
{
    scoped(memory) char *words = surely(strdup(command));
    for (char *rest = words, *word; (word = strsep(&rest, " \t\n;&|<>()'\"`,="));) {
        struct stat status;
        char resolved[PATH_MAX];
        if (stat(word, &status) == 0 && S_ISREG(status.st_mode) && realpath(word, resolved) &&
            !read_record(open_record(resolved, O_RDONLY), &(struct record){ 0 }))
            seen_record(resolved, stamp_of_file(resolved));
    }
}

struct seen_watch seen_watch(const char *command)
{
    struct seen_watch watch = { .started = time(NULL) };
    record_new(command);
    watch_known(&watch, command);
    return watch;
}

void seen_credit(struct seen_watch *watch)
{
    bool was_brief = time(NULL) - watch->started <= BRIEF_SECONDS;
    for (char *path = NULL; was_brief && (path = argz_next(watch->paths, watch->size, path));)
        seen_record(path, stamp_of_file(path));
    free(watch->paths);
}
