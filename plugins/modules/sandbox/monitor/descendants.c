#include "sandbox/monitor/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/memory.h"

void descendants_adopt(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static pid_t parent_of(int proc, pid_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "%d/stat", pid);
    scoped(fd) int fd = openat(proc, text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    text[length < 0 ? 0 : length] = '\0';
    /* "PID (NAME) STATE PARENT", where the name may hold anything. */
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : -1;
}

/* Not every kernel has /proc/PID/task/TID/children, so look at every process. */
static int count_processes(bool (*counts)(int proc, pid_t pid))
{
    scoped(fd) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[8192];
    int count = 0;
    for (ssize_t length; (length = getdents64(proc, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
            count += pid > 0 && (!counts || counts(proc, pid));
            at += entry->d_reclen;
        }
    }
    return count;
}

static bool is_descendant(int proc, pid_t pid)
{
    for (pid_t self = getpid(); (pid = parent_of(proc, pid)) > 0;)
        if (pid == self)
            return true;
    return false;
}

bool descendants_exceed(int limit)
{
    return count_processes(NULL) > limit && count_processes(is_descendant) > limit;
}

static bool kill_if_child(int proc, pid_t pid)
{
    if (parent_of(proc, pid) != getpid())
        return false;
    /* A whole group dies at once, however fast it forks. */
    pid_t group = getpgid(pid);
    if (group > 1 && getsid(pid) != getsid(0))
        kill(-group, SIGKILL);
    return kill(pid, SIGKILL) == 0;
}

void descendants_end(void)
{
    while (waitpid(-1, NULL, WNOHANG | __WALL) >= 0) {
        int killed = count_processes(kill_if_child);
        if (!killed)
            return;
        while (killed--)
            TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL));
    }
}
