/* Two connected descriptors, closed on exec. Start one as `{ -1, -1 }`. */
#pragma once
#include <fcntl.h>
#include <sys/socket.h>

#include "base/memory.h"

struct pipe {
    int read, write;
};

static inline void drop_pipe(struct pipe *pipe)
{
    drop_fd(&pipe->read);
    drop_fd(&pipe->write);
}

static inline int pipe_open(struct pipe *pipe)
{
    int ends[2] = { -1, -1 };
    int status = pipe2(ends, O_CLOEXEC);
    *pipe = (struct pipe){ ends[0], ends[1] };
    return status;
}

struct sockets {
    int ours, theirs;
};

static inline void drop_sockets(struct sockets *sockets)
{
    drop_fd(&sockets->ours);
    drop_fd(&sockets->theirs);
}

static inline int sockets_open(struct sockets *sockets, int type)
{
    int ends[2] = { -1, -1 };
    int status = socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends);
    *sockets = (struct sockets){ ends[0], ends[1] };
    return status;
}
