/* seccomp, for what Landlock does not see. */
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "sandbox/host/confine.h"

/* Newer than some libseccomp builds, and the same on every architecture. */
enum { FCHMODAT2 = 452, SETXATTRAT = 463, REMOVEXATTRAT = 466 };

#define DENY SCMP_ACT_ERRNO(EPERM)
#define LOW_HALF(value) SCMP_CMP_MASKED_EQ, 0xffffffff, (value)

static const int always[] = {
    SCMP_SYS(io_uring_setup),
    SCMP_SYS(keyctl),
    SCMP_SYS(add_key),
    SCMP_SYS(request_key),
    SCMP_SYS(bpf),
    SCMP_SYS(setns),
    SCMP_SYS(userfaultfd),
    SCMP_SYS(perf_event_open),
};
static const int programs[] = {
    SCMP_SYS(execve),
    SCMP_SYS(execveat),
    SCMP_SYS(fork),
    SCMP_SYS(vfork),
    SCMP_SYS(ptrace),
    SCMP_SYS(tkill),
    SCMP_SYS(rt_sigqueueinfo),
    SCMP_SYS(rt_tgsigqueueinfo),
    SCMP_SYS(pidfd_open),
    SCMP_SYS(process_vm_readv),
    SCMP_SYS(process_vm_writev),
    SCMP_SYS(pidfd_send_signal),
};
static const int metadata[] = {
    SCMP_SYS(chmod),        SCMP_SYS(fchmod),       SCMP_SYS(fchmodat),  FCHMODAT2,
    SCMP_SYS(chown),        SCMP_SYS(fchown),       SCMP_SYS(fchownat),  SCMP_SYS(lchown),
    SCMP_SYS(utime),        SCMP_SYS(utimes),       SCMP_SYS(utimensat), SCMP_SYS(futimesat),
    SCMP_SYS(setxattr),     SCMP_SYS(lsetxattr),    SCMP_SYS(fsetxattr), SETXATTRAT,
    SCMP_SYS(lremovexattr), SCMP_SYS(fremovexattr), SCMP_SYS(truncate),  REMOVEXATTRAT,
    SCMP_SYS(removexattr),
};

/* Each of these gives 0, or something else if a rule could not be added. */
static int deny_all(scmp_filter_ctx filter, const int *calls, size_t count)
{
    int status = 0;
    for (size_t i = 0; i < count; i++)
        status |= seccomp_rule_add(filter, DENY, calls[i], 0);
    return status;
}

/* Threads stay, and so do signals to itself, which abort() needs. */
static int deny_programs(scmp_filter_ctx filter)
{
    struct scmp_arg_cmp another = SCMP_A0(SCMP_CMP_NE, (scmp_datum_t)getpid());
    return deny_all(filter, programs, countof(programs)) |
           seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) |
           seccomp_rule_add(filter, DENY, SCMP_SYS(clone), 1,
                            SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0)) |
           seccomp_rule_add(filter, DENY, SCMP_SYS(kill), 1, another) |
           seccomp_rule_add(filter, DENY, SCMP_SYS(tgkill), 1, another);
}

/* A pair of datagram sockets could still be aimed at any named socket. */
static int deny_unix_sockets(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, DENY, SCMP_SYS(socket), 1, SCMP_A0(LOW_HALF(AF_UNIX))) |
           seccomp_rule_add(filter, DENY, SCMP_SYS(socketpair), 1,
                            SCMP_A1(SCMP_CMP_MASKED_EQ, 0xe, SOCK_DGRAM));
}

int confine_syscalls(const bool refused[REFUSAL_COUNT], struct error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (!filter)
        return fail(err, "cannot use seccomp");
    int status = deny_all(filter, always, countof(always)) |
                 seccomp_rule_add(filter, DENY, SCMP_SYS(ioctl), 1, SCMP_A1(LOW_HALF(TIOCSTI))) |
                 seccomp_rule_add(filter, DENY, SCMP_SYS(socket), 1, SCMP_A0(LOW_HALF(AF_VSOCK)));
    if (refused[REFUSE_SOCKETS])
        status |= seccomp_rule_add(filter, DENY, SCMP_SYS(socket), 0);
    if (refused[REFUSE_UNIX])
        status |= deny_unix_sockets(filter);
    if (refused[REFUSE_PROGRAMS])
        status |= deny_programs(filter);
    if (refused[REFUSE_METADATA])
        status |= deny_all(filter, metadata, countof(metadata));
    status = status ?: seccomp_load(filter);
    seccomp_release(filter);
    return status ? fail(err, "cannot use seccomp: %s", strerror(-status)) : 0;
}
