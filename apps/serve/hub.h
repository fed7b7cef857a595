/* All the server's sessions. One exists while its workspace does, and is live while it has a desk.
 */
#pragma once
#include "serve/desk.h"

/* The config's `serve`. Its texts are borrowed, and may be NULL. */
struct serve_settings {
    const char *workspaces, *tls_certificate, *tls_key;
    size_t session_limit, body_limit, upload_limit;
    double idle_seconds, approval_seconds, drain_seconds;
};

struct hub {
    const struct config *config;
    struct serve_settings settings;
    const char *token, *model;
    char *workspaces;
    json_object *contract; /* the OpenAPI file, whose schemas requests must fit */
    bool yes;
    atomic_bool is_draining, is_closing;
    atomic_int jobs;
    _Atomic time_t status_changed;
    atomic_int holding; /* requests that are not yet answered in full */

    pthread_mutex_t lock; /* over the rest, `config` and `contract` */
    pthread_cond_t changed;
    struct desk *desks;
    size_t count;
};

enum purpose { TO_USE, TO_CREATE, TO_DELETE };

/* Hold a session's desk, waking it if need be. TO_CREATE makes the session if there is none, and a
 * NULL id is a new one. FAULT_USAGE for no such session; FAULT_LIMIT for too many, unless
 * TO_DELETE. */
struct desk *hub_find(struct hub *hub, const char *id, enum purpose purpose, struct error *err);
void hub_hold(struct desk *desk);
void hub_release(struct desk *desk);
void hub_count_job(struct hub *hub, int change);
/* {status, time_of_last_update} */
json_object *hub_health(struct hub *hub);
/* Close the desks that nobody has held for that long. */
void hub_expire(struct hub *hub, double seconds);
/* Refuse new work, give running jobs that long, then stop them. */
void hub_drain(struct hub *hub, double seconds);
/* Once no request can come: close every desk. */
void hub_close(struct hub *hub);
