/* An environment that outlives its command: its socket, and the record of what it was made from. */
#pragma once
#include "sandbox/layout.h"

/* Write the record, and give the socket for a supervisor to listen on. */
int kept_listen(const struct layout *layout, int backend_number, struct error *err);

/* Connect to the session's kept environment. Gives its back end's number, or 0 for none. */
int kept_join(const struct layout *layout, int *control, struct error *err);

int kept_stop(const char *folder, struct error *err);
