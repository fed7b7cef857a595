/* JSON-RPC, and how a legacy or a modern server is opened. */
#include "server.h"

#include <time.h>

#define LEGACY_VERSION "2025-11-25"
#define MODERN_VERSION "2026-07-28"
#define META "io.modelcontextprotocol/"
#define CLIENT_INFO "{\"name\":\"rein\",\"version\":\"" REIN_VERSION "\"}"

enum { STARTUP_SECONDS = 30, NESTING_LIMIT = 256 };

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int server_fail(struct server *server, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(server->fault, sizeof server->fault, format, args);
    va_end(args);
    return -1;
}

int server_patience(struct server *server)
{
    if (server->deadline && now() >= server->deadline)
        return server_fail(server,
                           "it did not answer in time; check it, or raise `startup_seconds`");
    if (!server->deadline && server->call->cancelled(server->call))
        return server_fail(server, "the call was stopped before it answered");
    return server->deadline ? (int)((server->deadline - now()) * 1000) + 1 : 1000;
}

int pending_add(struct server *server, struct pending *pending, const char *bytes, size_t length)
{
    char *larger = pending->length + length > MESSAGE_LIMIT
                       ? NULL
                       : realloc(pending->bytes, pending->length + length + 1);
    if (!larger)
        return server_fail(server, "it sent a message of over %d MiB", MESSAGE_LIMIT >> 20);
    memcpy(larger + pending->length, bytes, length);
    *pending = (struct pending){ larger, pending->length + length };
    larger[pending->length] = 0;
    return 0;
}

char *pending_line(struct pending *pending)
{
    char *end = pending->length ? memchr(pending->bytes, '\n', pending->length) : NULL;
    if (!end)
        return NULL;
    size_t length = (size_t)(end - pending->bytes);
    char *line = strndup(pending->bytes, length - (length && end[-1] == '\r'));
    pending->length -= length + 1;
    memmove(pending->bytes, end + 1, pending->length + 1);
    return line;
}

static json_object *envelope(const char *method)
{
    json_object *message = json_object_new_object();
    set_text(message, "jsonrpc", "2.0");
    if (method)
        set_text(message, "method", method);
    return message;
}

json_object *parse_deep(const char *text)
{
    json_tokener *tokener = json_tokener_new_ex(NESTING_LIMIT);
    json_object *value = json_tokener_parse_ex(tokener, text, -1);
    json_tokener_free(tokener);
    return value;
}

json_object *server_receive(struct server *server, const char *text)
{
    scoped(json) json_object *message = parse_deep(text);
    json_object *id = member(message, "id"), *params = member(message, "params");
    if (is_request(message)) {
        bool is_ping = says(message, "method", "ping");
        json_object *answer = envelope(NULL);
        json_object_object_add(answer, "id", json_object_get(id));
        json_object_object_add(
            answer, is_ping ? "result" : "error",
            json_tokener_parse(
                is_ping ? "{}" : "{\"code\":-32601,\"message\":\"rein does not offer that\"}"));
        return answer;
    }
    if (says(message, "method", "notifications/progress"))
        rein_progress(server->call, "%s",
                      words_of(params, "message") ?: compact(member(params, "progress")));
    else if (!server->reply &&
             (id ? json_object_get_int64(id) == server->last_id : member(message, "error") != NULL))
        server->reply = json_object_get(message);
    return NULL;
}

/* Takes `params`. */
static int send_message(struct server *server, const char *method, json_object *params,
                        bool wants_reply)
{
    scoped(json) json_object *message = envelope(method);
    if (wants_reply)
        json_object_object_add(message, "id", json_object_new_int64(++server->last_id));
    json_object_object_add(message, "params", params);
    json_object_put(server->reply);
    server->reply = NULL;
    return server->transport->exchange(server, message);
}

static void cancel_request(struct server *server)
{
    json_object *params = json_object_new_object();
    json_object_object_add(params, "requestId", json_object_new_int64(server->last_id));
    server->deadline = now() + 0.3;
    send_message(server, "notifications/cancelled", params, false);
    server->deadline = 0;
}

json_object *server_request(struct server *server, const char *method, json_object *params)
{
    json_object *meta = json_tokener_parse(
        server->is_modern ? "{\"" META "protocolVersion\":\"" MODERN_VERSION "\",\"" META
                            "clientCapabilities\":{},\"" META "clientInfo\":" CLIENT_INFO "}"
                          : "{}");
    json_object_object_add(meta, "progressToken", json_object_new_int64(server->last_id + 1));
    json_object_object_add(params, "_meta", meta);
    if (send_message(server, method, params, true) < 0) {
        /* In the modern era, closing an HTTP stream is the cancellation. */
        if (server->is_open && server->call->cancelled(server->call) &&
            !(server->is_modern && server->transport == &http_transport))
            cancel_request(server);
        return NULL;
    }
    json_object *result = member(server->reply, "result"), *error = member(server->reply, "error");
    if (says(result, "resultType", "input_required"))
        server_fail(server, "it asks for input, which rein cannot give it");
    else if (!json_object_is_type(result, json_type_object))
        server_fail(server, "%.2000s", words_of(error, "message") ?: "its answer has no result");
    else
        return json_object_get(result);
    return NULL;
}

static int open_legacy(struct server *server)
{
    scoped(json) json_object *result = server_request(
        server, "initialize",
        json_tokener_parse("{\"protocolVersion\":\"" LEGACY_VERSION
                           "\",\"capabilities\":{},\"clientInfo\":" CLIENT_INFO "}"));
    if (!result)
        return -1;
    const char *version = text_of(result, "protocolVersion") ?: "";
    if (strlen(version) != strlen(LEGACY_VERSION) ||
        !strstr("2024-11-05 2025-03-26 2025-06-18 " LEGACY_VERSION, version))
        return server_fail(
            server, "it speaks version `%.30s` of the protocol, which rein does not know", version);
    snprintf(server->version, sizeof server->version, "%s", version);
    return send_message(server, "notifications/initialized", json_object_new_object(), false);
}

static int open_modern(struct server *server)
{
    server->is_modern = true;
    snprintf(server->version, sizeof server->version, MODERN_VERSION);
    scoped(json) json_object *result =
        server_request(server, "server/discover", json_object_new_object());
    return result ? 0 : -1;
}

/* The handshake comes first because every server answers it, if only with an error. */
int server_open(struct server *server)
{
    if (server->is_open)
        return 0;
    server->deadline = now() + (json_object_get_double(member(server->settings, "startup_seconds"))
                                    ?: STARTUP_SECONDS);
    int status = server->is_modern ? -1 : open_legacy(server);
    bool was_refused =
        member(server->reply, "error") || server->status == 400 || server->status == 404;
    if (status < 0 && (server->is_modern || was_refused))
        status = open_modern(server);
    server->deadline = 0;
    server->is_open = status == 0;
    return status;
}

void server_close(struct server *server)
{
    server->deadline = now() + 0.3;
    server->transport->close(server);
    server->deadline = 0;
    server->is_open = false;
    *server->version = 0;
}
