/* A language model behind a driver. [one thread at a time] */
#pragma once
#include "api/config.h"
#include "api/event.h"
#include "api/tool.h"

/* A conversation is an array of the log's own events (docs/events.md):
 *
 *   {type: "user", text, images?}
 *   {type: "assistant", text, reasoning?, calls?: [{id, name, arguments}], stop, model, usage, ...}
 *   {type: "tool_result", id, name, ok, text, images?}
 *
 * A call's `arguments` is the text that the model wrote, which may not parse. A result's `text` is
 * its rendering for the model. An image is {mime, file}, with the file under `image_folder`. An
 * assistant message may carry more members, which only the API that made it reads. */
struct request {
    const char *system;
    const struct tools *tools; /* may be NULL */
    /* Within one `edition` this array only grows and all else here stays the same, so each message
     * is encoded once. Edition 0 is a request on the side, which disturbs nothing. */
    json_object *messages;
    unsigned edition;
    size_t unsigned_before; /* reasoning in messages before this index is not replayed */
    const char *image_folder;
    const char *cache_key;
    json_object *extra; /* more members for the body; may be NULL */
    /* If not NULL, is set on a failure to a reply with the spending of the tries before it. */
    json_object **discarded;
};

struct model {
    const struct model_driver *driver;
    char *provider, *name; /* `name` is PROVIDER/NAME; NAME is empty for a provider alone */
    long window;           /* in tokens, or 0. It may be learnt from the server as requests go */
    bool is_priced;
    bool is_provider; /* it stands for all of the provider's models */

    /* Where requests go, as the driver tells the policy. It owns them, and each may be NULL. */
    const char *url, *socket;
    json_object *settings; /* the provider's, with the model's own over them */
    /* From the policy. */
    json_object *prices; /* that count in place of the user's, or NULL */
    bool is_metered;     /* spending is limited, so no reply may go uncounted */
    bool shuns_proxies;  /* plain HTTP must not pass through a proxy that the environment names */

    void *state; /* the driver's */
};

/* `name` is PROVIDER/NAME, or NULL for the config's `model`. Connects at the first request. */
struct model *model_open(const struct config *config, const char *name, struct error *err);
/* For model_list alone. */
struct model *model_open_provider(const struct config *config, const char *provider,
                                  struct error *err);
void drop_model(struct model **model);

/* Stream one reply, with retries, telling the listener of `text` and `reasoning` deltas, of
 * `notice`s, and with {type: "retry", text, seconds} that the deltas so far are void.
 *
 * Gives an `assistant` event. Its `stop` is "end", "length" or "refusal"; after "length", a last
 * call that may be incomplete has `cut: true`. Call ids are unique in the conversation. `usage` is
 * {input, output, cache_read, cache_write}, and `cost` is there if the model is priced.
 *
 * On failure, `*overflow` tells whether the request was too large for the model. */
json_object *model_ask(struct model *model, const struct request *request,
                       const struct listener *listener, struct cancel *cancel, bool *overflow,
                       struct error *err);

/* Whether its server answers and takes its credentials, as far as that is free to find out. */
int model_check(struct model *model, struct cancel *cancel, struct error *err);
/* The names that a provider's server lists. */
json_object *model_list(struct model *model, struct cancel *cancel, struct error *err);

/* A provider's `api` chooses its driver; the first is the default. Only `ask` is required. */
struct model_driver {
    const char *api;
    /* Start slow loading on a thread. If true, the caller joins it before the process exits. */
    bool (*preload)(pthread_t *thread);
    /* May correct any member of the model. `close` follows even if it fails. */
    int (*open)(struct model *model, const struct config *config, struct error *err);
    void (*close)(struct model *model);
    typeof(model_ask) *ask;
    typeof(model_check) *check;
    json_object *(*list)(struct model *model, struct cancel *cancel, struct error *err);
};

static inline int64_t usage_tokens(json_object *usage)
{
    int64_t sum = 0;
    json_each_member(kind, tokens, usage)
        sum += json_object_get_int64(tokens);
    return sum;
}

/* Prices are for a million tokens. */
static inline double usage_cost(json_object *usage, json_object *prices)
{
    double cost = 0;
    json_each_member(kind, tokens, usage)
        cost += json_object_get_double(tokens) *
                json_number(prices, kind, json_number(prices, "input", 0));
    return cost / 1e6;
}

/* Add the `usage` and `cost` of one event to another, which has a `usage` already. */
static inline void usage_add(json_object *sum, json_object *more)
{
    json_object *usage = json_get(sum, "usage");
    json_each_member(kind, tokens, json_get(more, "usage"))
        json_set(usage, kind, json_int(usage, kind, 0) + json_object_get_int64(tokens));
    if (json_has(more, "cost"))
        json_set(sum, "cost", json_number(sum, "cost", 0) + json_number(more, "cost", 0));
}
