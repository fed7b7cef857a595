/* rein-supervisor HOST...: the first process of a sandbox. It starts HOST whenever a client asks,
 * and ends everything once its last client has gone. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/pipe.h"
#include "sandbox/monitor/descendants.h"
#include "sandbox/supervisor/protocol.h"

enum { CLIENT_LIMIT = 64 };

struct server {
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

static void welcome(struct server *server, int client)
{
    if (client >= 0 && server->count <= CLIENT_LIMIT && send(client, "", 1, MSG_NOSIGNAL) == 1)
        server->sockets[server->count++] = (struct pollfd){ client, POLLIN, 0 };
    else
        close(client);
}

/* False once the client has gone. */
static bool obey(struct server *server, int client)
{
    struct supervisor_request request;
    int fds[SPAWN_COUNT];
    int count = supervisor_receive(client, &request, fds);
    if (count < 0)
        return false;
    if (request.kind == REQUEST_STOP)
        finish();
    if (request.kind == REQUEST_KEEP)
        server->keep_seconds = request.value;

    if (count && fork() == 0)
        monitor_run(server->host, fds, request.value);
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
    struct server server = {
        .host = argv + 1,
        .sockets = { { listens ? SUPERVISOR_LISTENER : -1, POLLIN, 0 } },
        .count = 1,
    };
    welcome(&server, SUPERVISOR_CLIENT);

    struct pollfd *sockets = server.sockets;
    while (poll(sockets, server.count, server.count > 1 ? -1 : server.keep_seconds * 1000) > 0) {
        for (int i = server.count - 1; i > 0; i--) {
            if (sockets[i].revents && !obey(&server, sockets[i].fd)) {
                close(sockets[i].fd);
                sockets[i] = sockets[--server.count];
            }
        }
        if (sockets[0].revents)
            welcome(&server, accept4(SUPERVISOR_LISTENER, NULL, NULL, SOCK_CLOEXEC));
    }
    /* The monitors have lost their clients too, and each is ending its own host. */
    for (int ms = 0; ms < MONITOR_GRACE_MS && waitpid(-1, NULL, WNOHANG) >= 0; ms++)
        poll(NULL, 0, 1);
    finish();
}
