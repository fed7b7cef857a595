/* rein-supervisor HOST...: the first process of a sandbox. It starts HOST whenever a client asks,
 * and ends everything once its last client has gone. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/pipe.h"
#include "sandbox/descendants.h"
#include "sandbox/monitor.h"
#include "sandbox/orders.h"

enum { CLIENT_LIMIT = 64 };

struct supervisor {
    char **host;
    struct pollfd sockets[1 + CLIENT_LIMIT]; /* the listener, then the clients */
    int count, keep_seconds;
};

static _Noreturn void finish(void)
{
    signal(SIGCHLD, SIG_DFL);
    if (getpid() != 1) /* else the kernel does it */
        descendants_end();
    _exit(0);
}

static void welcome(struct supervisor *supervisor, int client)
{
    if (client >= 0 && supervisor->count <= CLIENT_LIMIT && send(client, "", 1, MSG_NOSIGNAL) == 1)
        supervisor->sockets[supervisor->count++] = (struct pollfd){ client, POLLIN, 0 };
    else
        close(client);
}

static void spawn(char **host, const int fds[SPAWN_COUNT], bool terminal)
{
    struct job job = {
        .argv = host,
        .fds = { fds[SPAWN_STDIN], fds[SPAWN_STDOUT], fds[SPAWN_STDERR], fds[SPAWN_STREAM] },
        .drains = { fds[SPAWN_STDOUT_DRAIN], fds[SPAWN_STDERR_DRAIN] },
        .terminal = terminal,
    };
    if (fork() == 0)
        monitor_run(fds[SPAWN_LIFELINE], &job);
}

/* False once the client has gone. */
static bool obey(struct supervisor *supervisor, int client)
{
    struct order order;
    int fds[SPAWN_COUNT];
    int count = order_receive(client, &order, fds);
    if (count < 0)
        return false;
    if (order.kind == ORDER_STOP)
        finish();
    if (order.kind == ORDER_KEEP)
        supervisor->keep_seconds = order.value;

    if (count)
        spawn(supervisor->host, fds, order.value);
    for (int i = 0; i < count; i++)
        close(fds[i]);
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 2 || fcntl(SUPERVISOR_CLIENT, F_GETFD) < 0) {
        fputs("rein-supervisor is started by rein.\n", stderr);
        return 2;
    }
    prctl(PR_SET_DUMPABLE, 0);
    descendants_adopt();
    signal(SIGCHLD, SIG_IGN);

    int listens = 0;
    getsockopt(SUPERVISOR_LISTENER, SOL_SOCKET, SO_ACCEPTCONN, &listens,
               &(socklen_t){ sizeof listens });
    struct supervisor supervisor = {
        .host = argv + 1,
        .sockets = { { listens ? SUPERVISOR_LISTENER : -1, POLLIN, 0 } },
        .count = 1,
    };
    welcome(&supervisor, SUPERVISOR_CLIENT);

    struct pollfd *sockets = supervisor.sockets;
    while (poll(sockets, supervisor.count,
                supervisor.count > 1 ? -1 : supervisor.keep_seconds * 1000) > 0) {
        for (int i = supervisor.count - 1; i > 0; i--) {
            if (sockets[i].revents && !obey(&supervisor, sockets[i].fd)) {
                close(sockets[i].fd);
                sockets[i] = sockets[--supervisor.count];
            }
        }
        if (sockets[0].revents)
            welcome(&supervisor, accept4(SUPERVISOR_LISTENER, NULL, NULL, SOCK_CLOEXEC));
    }
    /* The monitors have lost their clients too, and each is ending its own host. */
    for (int ms = 0; ms < MONITOR_GRACE_MS && waitpid(-1, NULL, WNOHANG) >= 0; ms++)
        poll(NULL, 0, 1);
    finish();
}
