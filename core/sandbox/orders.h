/* What rein asks of rein-supervisor, over a SOCK_SEQPACKET socket. The supervisor greets each
 * client with one byte, and says nothing more. */
#pragma once
#include <stdint.h>

/* The supervisor's descriptors. It only holds any further ones, which are locks. */
enum { SUPERVISOR_CLIENT = 3, SUPERVISOR_LISTENER };

enum order_kind {
    ORDER_SPAWN, /* one rein-host under a monitor; `value` says whether it gets a terminal */
    ORDER_KEEP,  /* outlive the last client by `value` seconds */
    ORDER_STOP,
};

struct order {
    int32_t kind, value;
};

/* The descriptors that come with ORDER_SPAWN. */
enum {
    SPAWN_STDIN,
    SPAWN_STDOUT,
    SPAWN_STDERR,
    SPAWN_STREAM,
    SPAWN_STDOUT_DRAIN,
    SPAWN_STDERR_DRAIN,
    SPAWN_LIFELINE,
    SPAWN_COUNT,
};
