/* What rein asks of rein-supervisor, over a SOCK_SEQPACKET socket. The supervisor greets each
 * client with one byte, and says nothing more. */
#pragma once
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "sandbox/monitor/monitor.h"

/* Where rein's own parts are mounted. */
#define INSIDE_LIBEXEC "/run/rein/libexec"
#define INSIDE_LIBRARIES "/run/rein/lib"
#define INSIDE_SETTINGS "/run/rein/settings"
#define INSIDE_GUEST "/run/rein/guest"

/* The supervisor's descriptors. It only holds any further ones, which are locks. */
enum { SUPERVISOR_CLIENT = 3, SUPERVISOR_LISTENER };

enum request_kind {
    REQUEST_SPAWN, /* one rein-host under a monitor; `value` says whether it gets a terminal */
    REQUEST_KEEP,  /* outlive the last client by `value` seconds */
    REQUEST_STOP,
};

struct supervisor_request {
    int32_t kind, value;
};

static inline bool supervisor_greets(int control)
{
    enum { WAIT_MS = 30000 };
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ control, POLLIN, 0 }, 1, WAIT_MS)) > 0 &&
           read(control, &(char){ 0 }, 1) == 1;
}

/* `fds` is NULL for any request but REQUEST_SPAWN. */
static inline int supervisor_send(int control, struct supervisor_request request,
                                  const int fds[SPAWN_COUNT])
{
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(SPAWN_COUNT * sizeof(int))] = { 0 };
    struct msghdr message = { .msg_iov = &(struct iovec){ &request, sizeof request },
                              .msg_iovlen = 1 };
    if (fds) {
        message.msg_control = room;
        message.msg_controllen = sizeof room;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        *rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(SPAWN_COUNT * sizeof(int)),
                                    .cmsg_level = SOL_SOCKET,
                                    .cmsg_type = SCM_RIGHTS };
        memcpy(CMSG_DATA(rights), fds, SPAWN_COUNT * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(control, &message, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

/* Gives the number of descriptors that came with it, or -1 once the client has gone. */
static inline int supervisor_receive(int control, struct supervisor_request *request,
                                     int fds[SPAWN_COUNT])
{
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(SPAWN_COUNT * sizeof(int))];
    struct msghdr message = { .msg_iov = &(struct iovec){ request, sizeof *request },
                              .msg_iovlen = 1,
                              .msg_control = room,
                              .msg_controllen = sizeof room };
    if (recvmsg(control, &message, MSG_CMSG_CLOEXEC) != sizeof *request)
        return -1;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (!rights || rights->cmsg_len != CMSG_LEN(SPAWN_COUNT * sizeof(int)))
        return 0;
    memcpy(fds, CMSG_DATA(rights), SPAWN_COUNT * sizeof(int));
    return SPAWN_COUNT;
}
