#include "sandbox/monitor/monitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/pipe.h"
#include "base/process.h"
#include "sandbox/monitor/descendants.h"

enum { LIFELINE = 4, FIRST_DRAIN, DESCRIPTORS = 7, END_WAIT_MS = 5000 };

void monitor_send(int lifeline, enum monitor_word word, int value)
{
    struct monitor_message message = { word, value };
    send(lifeline, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool monitor_receive(int lifeline, struct monitor_message *message)
{
    ssize_t got;
    /* A peer that left without reading all it was sent causes one reset, ahead of its last word. */
    do
        got = recv(lifeline, message, sizeof *message, 0);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    return got == sizeof *message;
}

void monitor_end(int lifeline)
{
    shutdown(lifeline, SHUT_WR);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ lifeline, POLLRDHUP, 0 }, 1, END_WAIT_MS));
}

/* Put the descriptors at 0 and up, with /dev/null for an absent one, and close all others. */
static void arrange(int lifeline, const struct monitored *monitored)
{
    int fds[DESCRIPTORS] = { monitored->fds[0],   monitored->fds[1], monitored->fds[2],
                             monitored->fds[3],   lifeline,          monitored->drains[0],
                             monitored->drains[1] };
    for (int i = 0; i < DESCRIPTORS; i++)
        fds[i] = fcntl(fds[i] < 0 ? open("/dev/null", O_RDONLY) : fds[i], F_DUPFD, DESCRIPTORS);
    for (int i = 0; i < DESCRIPTORS; i++)
        dup3(fds[i], i, i < 3 || (i == 3 && monitored->fds[3] >= 0) ? 0 : O_CLOEXEC);
    close_range(DESCRIPTORS, ~0U, 0);
}

static _Noreturn void become(const struct monitored *monitored)
{
    setsid();
    if (monitored->terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(monitored->argv[0], monitored->argv);
    monitor_send(LIFELINE, MONITOR_FAILED, errno);
    _exit(127);
}

/* Reap whatever has ended and report the program's end. False when no child is left. */
static bool reap(int signals, pid_t program)
{
    struct signalfd_siginfo ignored;
    while (read(signals, &ignored, sizeof ignored) > 0)
        ;
    int status, ended = -1;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
        if (pid == program)
            ended = process_status(status);
    if (ended >= 0)
        monitor_send(LIFELINE, pid == 0 ? MONITOR_SURVIVED : MONITOR_EXITED, ended);
    return pid == 0;
}

/* A server in the background would block, or die, at its next log line if nobody read it. */
static _Noreturn void drain(int signals)
{
    close(LIFELINE);
    struct pollfd fds[] = { { FIRST_DRAIN, POLLIN, 0 },
                            { FIRST_DRAIN + 1, POLLIN, 0 },
                            { signals, POLLIN, 0 } };
    while (reap(signals, 0) && poll(fds, countof(fds), -1) >= 0) {
        char ignored[16384];
        for (int i = 0; i < 2; i++)
            if (fds[i].revents && read(fds[i].fd, ignored, sizeof ignored) <= 0)
                fds[i].fd = -1;
    }
    _exit(0);
}

/* A plugin blocks signals while it changes a file in place. This one ends any other host at once,
 * since hardly a program handles it. */
static void let_host_finish(int signals, pid_t host)
{
    if (host <= 0 || waitpid(host, NULL, WNOHANG) != 0 || kill(host, SIGPWR) < 0)
        return;
    poll(&(struct pollfd){ signals, POLLIN, 0 }, 1, MONITOR_GRACE_MS);
}

_Noreturn void monitor_run(int lifeline, const struct monitored *monitored)
{
    sigset_t all, child;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    arrange(lifeline, monitored);
    descendants_adopt();
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    int signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);

    pid_t program = fork();
    if (program == 0)
        become(monitored);
    if (program < 0)
        monitor_send(LIFELINE, MONITOR_FAILED, errno);
    close_range(0, 3, 0);

    struct pollfd fds[] = { { LIFELINE, POLLIN, 0 }, { signals, POLLIN, 0 } };
    while (reap(signals, program) && poll(fds, countof(fds), -1) >= 0) {
        struct monitor_message message;
        if (!fds[0].revents)
            continue;
        if (!monitor_receive(LIFELINE, &message)) {
            if (monitored->fds[3] >= 0)
                let_host_finish(signals, program);
            break;
        }
        if (message.word == MONITOR_RELEASE)
            drain(signals);
        if (descendants_exceed(message.value)) {
            monitor_send(LIFELINE, MONITOR_TOO_MANY, message.value);
            break;
        }
    }
    descendants_end();
    _exit(0);
}
