#include "sandbox/backend.h"

extern const struct backend none_backend, landlock_backend, auto_backend, bwrap_backend,
    microvm_backend;

/* Weakest first: an admin's lock lets a user choose only a later one. `sandbox.backend` in
 * conf/rein.schema.json has the same names. */
static const struct backend *const backends[] = {
    &none_backend, &landlock_backend, &auto_backend, &bwrap_backend, &microvm_backend,
};

size_t backend_rank(const char *name)
{
    for (size_t i = 0; i < countof(backends); i++)
        if (text_is(backends[i]->name, name))
            return i;
    return backend_rank(auto_backend.name);
}

const struct backend *backend_named(const char *name)
{
    return backends[backend_rank(name)];
}

const struct backend *backend_numbered(int number)
{
    for (size_t i = 0; i < countof(backends); i++)
        if (backends[i]->number == number)
            return backends[i];
    return NULL;
}
