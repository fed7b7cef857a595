/* How rein-host narrows itself, for good, before it loads a plugin. */
#pragma once
#include <sys/syscall.h>

#include "base/strings.h"

enum refusal {
    REFUSE_SOCKETS,
    REFUSE_UNIX,     /* sockets of that family */
    REFUSE_ABSTRACT, /* abstract sockets outside */
    REFUSE_SIGNALS,  /* to processes outside */
    REFUSE_PROGRAMS,
    REFUSE_METADATA, /* changes to modes, owners and times */
    REFUSAL_COUNT,
};
static const char *const refusal_names[REFUSAL_COUNT] = { "sockets", "unix",     "abstract",
                                                          "signals", "programs", "metadata" };

struct confinement {
    json_object *env;              /* all of its variables: {name: value} */
    const char *folder;            /* where it starts; NULL for the root */
    int64_t file_bytes, processes; /* 0: no limit */
    bool restricted;               /* without it, nothing below applies */
    struct strings read, write;    /* all the paths that it may touch */
    bool refused[REFUSAL_COUNT];
    json_object *gate; /* its gate's settings, or NULL */
};

static inline void drop_confinement(struct confinement *confinement)
{
    drop_json(&confinement->env);
    drop_json(&confinement->gate);
    drop_strings(&confinement->read);
    drop_strings(&confinement->write);
}

/* The running kernel's Landlock version, or 0 if it has none. */
static inline int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, 1 /* ask for the version */);
    return abi < 0 ? 0 : (int)abi;
}

/* Apply the confinement in a FRAME_CONFINE. */
int confine(json_object *frame, struct error *err);
/* The last step, before any code but ours runs. It waits, since a plugin's copy in memory would
 * count as a file. */
void confine_file_size(void);

/* Its two halves in the kernel. `gate` is the socket from gate_start, or -1. */
int confine_paths(const struct confinement *confinement, struct error *err);
int confine_syscalls(const bool refused[REFUSAL_COUNT], int gate, struct error *err);
