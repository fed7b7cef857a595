/* Landlock. The numbers are the kernel's; system headers know only its first versions. */
#include <fcntl.h>
#include <sys/stat.h>

#include "sandbox/host/confine.h"

enum {
    ACCESS_EXECUTE = 1 << 0,
    ACCESS_WRITE_FILE = 1 << 1,
    ACCESS_READ_FILE = 1 << 2,
    ACCESS_READ_FOLDER = 1 << 3,
    ACCESS_FIRST_VERSION = (1 << 13) - 1,
    ACCESS_REFER = 1 << 13,
    ACCESS_TRUNCATE = 1 << 14,

    ACCESS_READ = ACCESS_EXECUTE | ACCESS_READ_FILE | ACCESS_READ_FOLDER,
    ACCESS_OF_FILES = ACCESS_EXECUTE | ACCESS_WRITE_FILE | ACCESS_READ_FILE | ACCESS_TRUNCATE,

    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
    RULE_PATH_BENEATH = 1,
};

struct ruleset {
    uint64_t files, network, scopes;
};

struct __attribute__((packed)) path_rule {
    uint64_t access;
    int32_t fd;
};

static int grant(int ruleset, const struct strings *paths, uint64_t access, struct error *err)
{
    each_string(path, *paths) {
        struct stat status;
        scoped(fd) int fd = open(path, O_PATH | O_CLOEXEC);
        if (fd < 0 || fstat(fd, &status) < 0)
            continue; /* what is not there needs no rule */
        struct path_rule rule = { S_ISDIR(status.st_mode) ? access : access & ACCESS_OF_FILES, fd };
        if (syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0) < 0)
            return fail(err, "Landlock cannot grant %s: %m", path);
    }
    return 0;
}

int confine_paths(const struct confinement *confinement, struct error *err)
{
    int abi = landlock_abi();
    if (!abi)
        return 0; /* the sandbox knows, and has said so */

    struct ruleset handled = { .files = ACCESS_FIRST_VERSION };
    handled.files |= (abi >= 2 ? ACCESS_REFER : 0) | (abi >= 3 ? ACCESS_TRUNCATE : 0);
    if (abi >= 6 && confinement->refused[REFUSE_ABSTRACT])
        handled.scopes |= SCOPE_ABSTRACT_SOCKETS;
    if (abi >= 6 && confinement->refused[REFUSE_SIGNALS])
        handled.scopes |= SCOPE_SIGNALS;

    scoped(fd) int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return fail(err, "cannot use Landlock: %m");
    if (grant(ruleset, &confinement->read, ACCESS_READ, err) < 0 ||
        grant(ruleset, &confinement->write, handled.files, err) < 0)
        return -1;
    if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return fail(err, "cannot use Landlock: %m");
    return 0;
}
