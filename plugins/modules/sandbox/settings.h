/* The keys of `sandbox` that only this module reads. All is borrowed from the config. */
#pragma once
#include "api/sandbox.h"

struct microvm_settings {
    const char *guest; /* NULL: the one in the cache */
    const char *accel;
    int64_t memory_mb, cpus;
};

struct sandbox_settings {
    const char *backend, *image; /* each may be NULL */
    double keep_seconds;
    json_object *env; /* {name: value} */
    struct microvm_settings microvm;
};

int sandbox_settings_parse(struct sandbox_settings *settings, const struct sandbox_plan *plan,
                           struct error *err);
