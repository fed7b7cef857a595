/* Amazon's credentials and request signatures. */
#pragma once
#include <time.h>

#include "net/http.h"

struct aws {
    char *profile; /* NULL: the environment decides */
    char *key, *secret, *token;
    time_t expires; /* 0: never */
};

/* Find credentials, or renew them if they expire soon: from the environment, a profile's keys or
 * `credential_process`, or the container's endpoint. */
int aws_refresh(struct aws *aws, struct cancel *cancel, struct error *err);
/* From the environment or the profile; NULL if neither names one. */
char *aws_region(const struct aws *aws);
void drop_aws(struct aws *aws);

/* Add Signature Version 4 to the request's headers, which must have lower-case names. The URL's
 * query must be in canonical form. */
__attribute__((nonnull)) void aws_sign(const struct aws *aws, const struct http_request *request,
                                       const char *service, const char *region, time_t now);
