/* The inside of a model, and what each API provides. */
#pragma once
#include "api/model.h"
#include "models/quirks.h"
#include "models/reply.h"
#include "models/stream.h"
#include "net/aws.h"

/* What is left out of requests because the server has refused it. */
struct concessions {
    json_object *images;     /* by message: how many of its first images */
    size_t reasoning_before; /* an index of messages */
    size_t accepted;         /* how many messages the server has taken so far */
    bool output_cap;
};

/* A request's JSON, kept so that only new messages are encoded. */
struct body {
    struct buffer text;
    unsigned edition;
    size_t settled_length, settled_count; /* the bytes and messages that will not change */
    struct concessions concessions;
};

struct model {
    const struct api *api;
    const struct dialect *dialect;
    const struct family *family;
    char *name, *provider;  /* PROVIDER/NAME and PROVIDER */
    const char *id;         /* NAME */
    json_object *settings;  /* the provider's, with the model's own and the global ones over them */
    char *base_url, *query; /* the address up to any `?`, and what follows that */
    char *url_source;       /* the setting or variable that gave it */
    char *key, *region;
    /* These start as the config has them, and give way where the server refuses them. */
    const char *effort;
    bool reasoning_off, must_reason, refuses_summaries, refuses_eager_calls;
    long window;
    struct aws aws;
    struct http *http;
    struct body body;

    /* For noticing a server that drops part of the prompt. */
    bool has_asked_window, has_warned;
    int64_t last_tokens;
    size_t last_size;
};

/* Messages of one side, which an API may have to merge into one. */
struct run {
    const struct model *model;
    const struct request *request;
    const struct concessions *concessions;
    size_t first, end;
    bool is_last;
};

struct api {
    const char *name;
    const char *path; /* under base_url; Converse puts the model before it */
    const char *messages_key;
    stream_feed *feed;
    /* The request without its messages. `cap` is 0 to leave the output limit to the server. */
    json_object *(*head)(const struct model *model, const struct request *request, long cap);
    void (*encode)(json_object *out, const struct run *run);
    void (*decode)(struct reply *reply, const char *name, json_object *data);
    /* After the last event: set `reply->native`. May be NULL. */
    void (*finish)(struct reply *reply);
    const char *cursor; /* the parameter that asks for the next page of models */
    bool serves_claude;
};

extern const struct api chat_api, responses_api, messages_api, converse_api;

/* ---- provider.c ---- */

/* Like model_open, for a provider alone: `id` may be NULL. */
struct model *provider_open(const struct config *config, const char *provider, const char *id,
                            struct error *err);
/* The base URL with a path added, and more of a query unless that is NULL. */
char *provider_url(const struct model *model, const char *path, const char *query);
/* Send with the provider's headers and credentials. */
int provider_send(struct model *model, struct http_request *request, struct http_response *response,
                  struct cancel *cancel, struct error *err);
/* The text with any of those credentials starred out. */
char *provider_redact(const struct model *model, const char *text);

/* ---- body.c ---- */

void body_update(struct body *body, const struct model *model, const struct request *request);
void drop_body(struct body *body);

/* ---- window.c ---- */

/* After a reply: learn a local server's window, and warn if it seems to drop part of the prompt. */
void window_watch(struct model *model, const struct request *request, json_object *reply,
                  const struct listener *listener, struct cancel *cancel);

/* ---- portable.c: history and tools in forms that servers accept. Results are the caller's. ----
 */

#define each_message(message, run)                                                               \
    for (size_t message##_index = (run)->first; message##_index < (run)->end; message##_index++) \
        for (json_object *message = json_at((run)->request->messages, message##_index); message; \
             message = NULL)

/* The message's `native` data if this model may have it back. Borrowed. */
json_object *portable_native(const struct run *run, size_t index);
/* Never blank, and says so where images are left out. */
json_object *portable_text(const struct run *run, size_t index);
/* [{mime, data}], with `url` in place of `data` if asked. */
json_object *portable_images(const struct run *run, size_t index, bool as_urls);
/* An assistant message as [{kind, text?, signature?, call?}], with no blank text. */
json_object *portable_blocks(const struct run *run, size_t index);
json_object *portable_id(const char *id, size_t limit, bool is_strict);
json_object *portable_name(json_object *call);
/* An object, or its text; `{}` for what does not parse. */
json_object *portable_arguments(const struct run *run, json_object *call, bool as_text);
/* Move an array's items to the end of another. Takes `from`. */
void array_extend(json_object *to, json_object *from);

/* ---- tools.c: tools' schemas in forms that servers accept ---- */

/* Each offered tool as `describe` gives it; NULL if there are none. */
json_object *portable_tools(const struct model *model, const struct request *request,
                            json_object *(*describe)(const struct tool *tool, json_object *schema));
/* Give arguments the names that the model knows, or with `back`, those that the tool does. False
 * if they are the same. */
bool portable_rename(const struct model *model, const struct request *request, json_object *call,
                     json_object *arguments, bool back);

/* messages.c: Claude's `thinking` and `output_config`, which Bedrock passes on. */
void claude_set_thinking(json_object *fields, const struct model *model, long cap);
