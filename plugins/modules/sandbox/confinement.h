/* From a host's effects and grants to what rein-host asks of the kernel. */
#pragma once
#include "sandbox/backend.h"

/* Tell a new host its confinement. If that fails, its monitor says why. */
void confinement_send(struct setup *setup, const struct host_needs *needs, bool in_image,
                      bool terminal, int stream);

bool confinement_has_network(const struct config *config, const struct grants *grants);

/* The number of processes to hold a host to by counting, or 0 where the kernel does it. */
int confinement_counted_processes(const struct setup *setup);
