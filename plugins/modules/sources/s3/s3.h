/* Objects in S3, or in a store that speaks its API. */
#pragma once
#include <pthread.h>

#include "net/aws.h"
#include "sources/drivers.h"

struct s3 {
    const char *source; /* s3://BUCKET/KEY */
    char *key, *bucket_url;
    struct aws aws;
    pthread_mutex_t lock; /* over `aws` */
    const struct listener *listener;
    struct cancel *cancel;
};

/* One signed GET, with retries. A status other than 2xx is an error. `restart`, unless NULL, is
 * called with the request's context before each try. [any thread] */
int s3_get(struct s3 *s3, struct http *http, struct http_request *request,
           void (*restart)(void *context), struct error *err);
char *s3_object_url(const struct s3 *s3, const char *key);

/* download.c: fetch [{key, name, size, tag}] to the path `to`, in parts, side by side. */
int s3_download(struct s3 *s3, json_object *objects, const char *to, struct error *err);
