/* What a server's error means, and what to do about it. */
#pragma once
#include "model/api.h"

enum remedy {
    REMEDY_NONE,
    REMEDY_RETRY,
    REMEDY_COMPACT,
    REMEDY_DROP_IMAGES,
    REMEDY_DROP_REASONING,
};

struct diagnosis {
    enum remedy remedy;
    double wait;     /* what the server asked for, in seconds; else negative */
    long status;     /* the HTTP status, if that was the error */
    long window;     /* what it said its window is; else 0 */
    bool blames_cap; /* the prompt might fit without the output cap */
};

/* `status` is 200 for an error inside a stream. Sets `err`. */
struct diagnosis diagnose(const struct model *model, long status, json_object *body,
                          struct error *err);
