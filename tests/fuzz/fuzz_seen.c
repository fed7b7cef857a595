/* Whatever the journal of seen files holds, a record that follows it counts. */
#include "files/seen.c" // NOLINT(bugprone-suspicious-include): to forget between inputs

#include "target.h"

static void free_record(void *record)
{
    free((char *)((struct record *)record)->path);
    free(record);
}

static void fuzz(char *bytes, size_t length)
{
    char folder[] = "/tmp/rein-fuzz-XXXXXX";
    static char setting[64]; /* setenv would keep every value */
    snprintf(setting, sizeof setting, "REIN_SESSION_DIR=%s", (char *)surely(mkdtemp(folder)));
    putenv(setting);
    char path[64];
    snprintf(path, sizeof path, "%s/" JOURNAL, folder);
    scoped(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    require(write(fd, bytes, length) == (ssize_t)length);
    seen_record("/", 7);
    require(!seen_differs("/", 7) && seen_differs("/", 8));
    unlink(path);
    rmdir(folder);
    tdestroy(known.records, free_record);
    known.records = NULL;
}
