/* What a server's error means, and what to do about it. */
#pragma once
#include "models/api.h"

enum remedy {
    REMEDY_NONE,
    REMEDY_RETRY,
    REMEDY_COMPACT,
    REMEDY_DROP_OLD_IMAGES,
    REMEDY_DROP_BAD_IMAGES,
    REMEDY_DROP_REASONING,
    REMEDY_DROP_SUMMARIES,
    REMEDY_DROP_EAGER_CALLS,
    REMEDY_ALLOW_REASONING,
};

struct diagnosis {
    enum remedy remedy;
    double wait; /* what the server asked for, in seconds; else negative */
    long status; /* the HTTP status, if that was the error */
    long window; /* what it said its window is; else 0 */
    bool is_throttle;
    bool blames_cap; /* the prompt might fit without the output cap */
};

/* `status` is 200 for an error inside a stream. Sets `err`. */
struct diagnosis diagnose(const struct client *client, long status, json_object *body,
                          struct error *err);

/* The seconds in words such as "try again in 1m3.5s"; negative if there are none. */
double wait_named(const char *message);

/* concede.c: leave what the server refused out of `body` from now on. Gives words for that, or NULL
 * if the request has none of it. */
const char *concede(struct client *client, struct body *body, const struct request *request,
                    const struct diagnosis *diagnosis);
