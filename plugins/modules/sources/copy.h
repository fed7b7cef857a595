#pragma once
#include "sources/drivers.h"

static inline json_object *digest_input(const char *path, struct cancel *cancel, struct error *err)
{
    return local_source.identify(&(struct fetch){ .source = path, .cancel = cancel }, err);
}
