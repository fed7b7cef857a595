#include "serve/hub.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

static struct desk *wake(struct hub *hub, const char *id, enum purpose purpose, struct error *err)
{
    scoped(memory) char *workspace = text_format("%s/%s", hub->workspaces, id);
    if (session_check_id(id, err) < 0)
        return NULL;
    if (purpose != TO_CREATE && !file_exists(workspace))
        error_set(err, FAULT_USAGE, "there is no session `%s`; make one with POST /v1/sessions",
                  id);
    else if (purpose != TO_DELETE && hub->count >= hub->settings.session_limit)
        error_set(err, FAULT_LIMIT,
                  "%zu sessions are live; delete one, or raise serve.max_sessions", hub->count);
    else if (folder_make(workspace, err) == 0)
        return desk_open(hub, id, config_copy(hub->config, workspace), err);
    return NULL;
}

static struct desk *find_live(const struct hub *hub, const char *id)
{
    struct desk *desk = hub->desks;
    while (desk && !text_is(desk->id, id))
        desk = desk->next;
    return desk;
}

struct desk *hub_find(struct hub *hub, const char *id, enum purpose purpose, struct error *err)
{
    scoped(memory) char *fresh = id ? NULL : random_hex(16);
    struct desk *desk;
    pthread_mutex_lock(&hub->lock);
    while ((desk = find_live(hub, id)) && desk->holders < 0) /* it is closing */
        pthread_cond_wait(&hub->changed, &hub->lock);
    if (desk && desk->is_doomed) {
        error_set(err, FAULT_USAGE, "the session `%s` is deleted", id);
        desk = NULL;
    } else if (!desk && (desk = wake(hub, id ?: fresh, purpose, err))) {
        desk->next = hub->desks;
        hub->desks = desk;
        hub->count++;
    }
    if (desk)
        desk->holders++;
    pthread_mutex_unlock(&hub->lock);
    return desk;
}

void hub_hold(struct desk *desk)
{
    pthread_mutex_lock(&desk->hub->lock);
    desk->holders++;
    pthread_mutex_unlock(&desk->hub->lock);
}

/* Called with the lock, which it lets go of during the slow part. The desk stays listed until its
 * log is free for the next. */
static void retire(struct hub *hub, struct desk *desk)
{
    desk->holders = -1;
    pthread_mutex_unlock(&hub->lock);
    struct error err;
    desk_rest(desk);
    if (desk->is_doomed && desk_delete(desk, &err) < 0)
        text_print(stderr, "rein: %s\n", err.text);
    pthread_mutex_lock(&hub->lock);
    struct desk **link = &hub->desks;
    while (*link != desk)
        link = &(*link)->next;
    *link = desk->next;
    desk_close(desk);
    if (--hub->count == 0)
        malloc_trim(0);
    pthread_cond_broadcast(&hub->changed);
}

void hub_release(struct desk *desk)
{
    struct hub *hub = desk->hub;
    pthread_mutex_lock(&hub->lock);
    desk->last_used = clock_now();
    if (--desk->holders == 0 && desk->is_doomed)
        retire(hub, desk);
    pthread_mutex_unlock(&hub->lock);
}

void hub_count_job(struct hub *hub, int change)
{
    int before = atomic_fetch_add(&hub->jobs, change);
    if (!before || !(before + change))
        hub->status_changed = time(NULL);
}

/* Takes no lock, so that a probe never waits behind the sessions. */
json_object *hub_health(struct hub *hub)
{
    return json_make("status", hub->jobs ? "HealthyBusy" : "Healthy", "time_of_last_update",
                     (time_t)hub->status_changed);
}

void hub_expire(struct hub *hub, double seconds)
{
    pthread_mutex_lock(&hub->lock);
    for (struct desk *desk = hub->desks; desk;) {
        bool is_idle = desk->holders == 0 && clock_now() - desk->last_used >= seconds;
        if (is_idle)
            retire(hub, desk);
        desk = is_idle ? hub->desks : desk->next;
    }
    pthread_mutex_unlock(&hub->lock);
}

void hub_drain(struct hub *hub, double seconds)
{
    hub->is_draining = true;
    for (double deadline = clock_now() + seconds; !hub->is_closing; usleep(20000)) {
        pthread_mutex_lock(&hub->lock);
        for (struct desk *desk = hub->desks; desk && clock_now() > deadline; desk = desk->next)
            desk_interrupt(desk);
        hub->is_closing = !hub->jobs && (!hub->holding || clock_now() > deadline + 1);
        pthread_mutex_unlock(&hub->lock);
    }
}

void hub_close(struct hub *hub)
{
    /* A job's thread may still be letting go of its desk. */
    for (bool is_empty = false; !is_empty; usleep(1000)) {
        hub_expire(hub, 0);
        pthread_mutex_lock(&hub->lock);
        is_empty = !hub->desks;
        pthread_mutex_unlock(&hub->lock);
    }
}
