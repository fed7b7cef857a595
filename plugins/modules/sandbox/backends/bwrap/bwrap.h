/* Bubblewrap: a file system and namespaces for the supervisor to start in. */
#pragma once
#include "sandbox/backends/bwrap/masks.h"

extern const struct backend bwrap_backend;

/* What another back end adds to the command. */
struct bwrap_extras {
    struct strings options;
    struct bwrap_mounts mounts;
    struct strings program; /* in place of the supervisor */
};

/* Takes `extras`. */
int bwrap_start(struct setup *setup, const struct supervisor_needs *needs,
                struct bwrap_extras extras, struct supervisor *supervisor, struct error *err);

/* Whether the least sandbox starts on this machine. */
int bwrap_probe(struct setup *setup, struct error *err);
