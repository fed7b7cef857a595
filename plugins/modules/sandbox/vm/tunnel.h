/* The supervisor's socket, and the descriptors that are passed over it, carried on one byte stream.
 * Both ends run this; neither rein nor the supervisor can tell. */
#pragma once
#include <stdbool.h>

/* Returns when `control` or `port` closes, or the other end breaks the protocol. */
void tunnel_run(int port, int control, bool is_guest);
