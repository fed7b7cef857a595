/* How rein-host narrows itself, for good, before it loads a plugin. */
#pragma once
#include "base/json.h"

/* `confinement` is what the sandbox made:
 *   env, folder    the whole environment, and where to start
 *   limits         {data, file, processes}
 *   read, write    all the paths that it may touch; without `read`, nothing below applies
 *   refuse         any of "sockets", "unix", "abstract", "signals", "programs", "metadata" */
int confine(json_object *confinement, struct error *err);

/* Its two halves in the kernel. */
int confine_paths(json_object *confinement, struct error *err);
int confine_syscalls(json_object *refused, struct error *err);
