/* An MCP server, on stdio or HTTP. A legacy one opens with a handshake; a modern one has none. */
#pragma once
#include "common/dynamic.h"

enum { MESSAGE_LIMIT = 32 << 20 };

/* Bytes that wait for the rest of their line or event. */
struct pending {
    char *bytes;
    size_t length;
};

struct server {
    rein_call *call; /* the one in progress */
    json_object *settings;
    json_object *tools; /* by rein's name for each */
    const struct transport *transport;

    bool is_open, is_modern;
    bool is_finishing; /* the session ends, and no call waits */
    char version[32];
    int64_t last_id;
    json_object *reply; /* to the request with `last_id` */
    double deadline;    /* 0: only the call's own limit */
    char fault[2400];

    /* stdio */
    pid_t pid;
    int input, output, errors;
    struct pending unread;
    char last_words[1024];

    /* HTTP */
    void *connections;
    char *session;
    long status;
};

struct transport {
    /* Send a message and, if it is a request, wait until `reply` is set. */
    int (*exchange)(struct server *server, json_object *message);
    void (*close)(struct server *server);
};
extern const struct transport stdio_transport, http_transport;

/* The request's result, or NULL with the cause in `fault`. Takes `params`. */
json_object *server_request(struct server *server, const char *method, json_object *params);
int server_open(struct server *server);
void server_close(struct server *server);

/* As json_tokener_parse, which stops at 32 levels. */
json_object *parse_deep(const char *text);
/* Seconds, on the scale of `deadline`. */
double now(void);

/* For transports. Take in one message; gives the answer to send if it was a request. */
json_object *server_receive(struct server *server, const char *text);
/* How long poll may wait, or -1 with a fault once the call is cancelled or out of time. */
int server_patience(struct server *server);
__attribute__((format(printf, 2, 3))) int server_fail(struct server *server, const char *format,
                                                      ...);
int pending_add(struct server *server, struct pending *pending, const char *bytes, size_t length);
/* Remove and give the first whole line, or NULL. */
char *pending_line(struct pending *pending);

/* NULL unless the member is a string. */
static inline const char *text_of(json_object *object, const char *key)
{
    json_object *value = member(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static inline bool says(json_object *object, const char *key, const char *text)
{
    return strcmp(text_of(object, key) ?: "", text) == 0;
}

static inline bool is_request(json_object *message)
{
    return member(message, "id") && member(message, "method");
}

/* Text to be read, which is given as JSON if a NUL would cut it short. */
static inline const char *words_of(json_object *object, const char *key)
{
    const char *text = text_of(object, key);
    bool is_cut = text && strlen(text) < (size_t)json_object_get_string_len(member(object, key));
    return is_cut ? compact(member(object, key)) : text;
}
