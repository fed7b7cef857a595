#include "loader/client.h"

#include <poll.h>
#include <signal.h>

#include "api/elf.h"
#include "api/frame.h"
#include "base/clock.h"
#include "loader/manifest.h"
#include "loader/settings.h"

/* How long a cancelled tool or a dying host is waited for. */
#define GRACE_SECONDS 2.0
/* A stop hook may itself be waiting for a server to exit. */
#define STOP_SECONDS 5.0
enum { REPLY_LIMIT = 16 << 20, CHUNK = 1 << 16 };

enum outcome { SUCCEEDED, FAILED, PENDING, LOST, TIMED_OUT, CANCELLED };

static void ignore(void *, enum channel, const char *, size_t)
{
}
static const struct sink nowhere = { ignore, NULL };

static enum outcome take_frame(struct client *client, const struct frame *frame,
                               const struct sink *sink)
{
    struct error ignored;
    if (frame->type == FRAME_DONE && frame->length == 1)
        return frame->bytes[0] ? FAILED : SUCCEEDED;
    if (frame->type == FRAME_DECLARE && frame->length <= NOTE_LIMIT &&
        json_count(client->declared) <= TOOL_LIMIT)
        json_push(client->declared, json_parse_object(frame->bytes, frame->length, &ignored));
    else if (frame->type >= CHANNEL_STDOUT && frame->type <= CHANNEL_EXIT_CODE)
        sink->write(sink->context, frame->type, frame->bytes, frame->length);
    else
        return LOST;
    return PENDING;
}

static enum outcome receive(struct client *client, const struct sink *sink)
{
    struct buffer *received = &client->received;
    ssize_t got =
        TEMP_FAILURE_RETRY(read(client->host.stream, buffer_reserve(received, CHUNK), CHUNK));
    if (got <= 0)
        return LOST;
    buffer_set_length(received, received->length + got);

    enum outcome outcome = PENDING;
    struct frame frame = { 0 };
    size_t at = 0;
    for (size_t size; outcome == PENDING &&
                      (size = frame_parse(received->bytes + at, received->length - at, &frame));
         at += size)
        outcome = take_frame(client, &frame, sink);
    buffer_consume(received, at);
    return frame.length > REPLY_LIMIT ? LOST : outcome;
}

/* Pass output on until the host has answered. What a plugin prints by itself counts as stderr. */
static enum outcome await(struct client *client, double seconds, const struct sink *sink,
                          struct cancel *cancel, struct error *err)
{
    struct host *host = &client->host;
    struct pollfd fds[] = { { host->stream, POLLIN, 0 }, { host->output, POLLIN, 0 } };
    double deadline = clock_now() + seconds;
    enum outcome outcome = PENDING;
    while (outcome == PENDING) {
        double wake_at = host->tend_at && host->tend_at < deadline ? host->tend_at : deadline;
        if (cancel_poll(cancel, fds, 2, wake_at, err) < 0)
            return CANCELLED;
        if (fds[1].revents && !(fds[1].revents & POLLIN))
            fds[1].fd = -1;
        if (fds[0].revents)
            outcome = receive(client, sink);
        sandbox_tend_host(client->sandbox, host, sink);
        if (outcome == PENDING && clock_wait_ms(deadline) == 0)
            return TIMED_OUT;
    }
    return outcome;
}

static int end(struct client *client, double seconds, struct error *err)
{
    client->running = false;
    drop_buffer(&client->received);
    return sandbox_end_host(client->sandbox, &client->host, seconds, err);
}

static int explain_loss(struct client *client, struct error *err)
{
    int status = end(client, GRACE_SECONDS, err);
    if (status > 128 && sigabbrev_np(status - 128))
        fail(err, "crashed with SIG%s (%s)", sigabbrev_np(status - 128), strsignal(status - 128));
    else if (status >= 0)
        fail(err, "exited with status %d", status);
    else
        fail_within(err, "failed: ");
    return fail(err, "the plugin %s (%s) %s; it starts afresh at its next call",
                client->plugin->name, client->plugin->path, err->text);
}

/* A cancelled tool's last output is kept, but not its complaint about being cancelled. */
static void pass_all_but_errors(void *context, enum channel channel, const char *bytes,
                                size_t length)
{
    const struct sink *sink = context;
    if (channel != CHANNEL_ERROR)
        sink->write(sink->context, channel, bytes, length);
}

struct screened {
    const struct plugin *plugin;
    const struct sink *sink;
};

/* A plugin's complaints often quote its settings, such as a URL with a key in it. */
static void screen_complaints(void *context, enum channel channel, const char *bytes, size_t length)
{
    const struct screened *screened = context;
    const struct sink *sink = screened->sink;
    bool is_complaint = channel == CHANNEL_STDERR || channel == CHANNEL_ERROR ||
                        channel == CHANNEL_NOTICE || channel == CHANNEL_PROGRESS;
    if (!is_complaint || !json_object_object_length(screened->plugin->secrets))
        return sink->write(sink->context, channel, bytes, length);
    scoped(buffer) struct buffer text = { 0 };
    settings_conceal(screened->plugin, bytes, length, &text);
    sink->write(sink->context, channel, buffer_text(&text), text.length);
}

static int exchange(struct client *client, int sent, const struct sink *output,
                    struct cancel *cancel, struct error *err)
{
    const struct sink *sink =
        &(struct sink){ screen_complaints, &(struct screened){ client->plugin, output } };
    enum outcome outcome = await(
        client, sent < 0 ? GRACE_SECONDS : client->plugin->entry->tool_seconds, sink, cancel, err);
    if (outcome == SUCCEEDED || outcome == FAILED)
        return outcome == SUCCEEDED ? 0 : -1;
    if (outcome == LOST || sent < 0)
        return explain_loss(client, err);

    struct error ignored;
    frame_send(client->host.stream, FRAME_CANCEL, NULL, 0);
    struct sink rest = { pass_all_but_errors, (void *)sink };
    bool obeyed = await(client, GRACE_SECONDS, &rest, NULL, &ignored) <= FAILED;
    if (!obeyed)
        end(client, 0, &ignored);
    if (outcome == TIMED_OUT)
        fail(err, "timed out after %g s (limits.tool_seconds)",
             client->plugin->entry->tool_seconds);
    if (!obeyed)
        fail_as(err, err->fault,
                "%s; the plugin %s did not stop, so it was ended and starts afresh", err->text,
                client->plugin->name);
    return -1;
}

/* A plugin built with AddressSanitizer needs its runtime to be the first library. The plugin picks
 * no more than the version, and the host is confined before it starts again with that. */
static const char *sanitizer_of(const struct plugin *plugin)
{
    static const char prefix[] = "libasan.so.";
    const char *name = elf_needed(&plugin->code, prefix);
    const char *version = name ? name + strlen(prefix) : "";
    return version[strspn(version, "0123456789")] ? NULL : name;
}

static void collect_errors(void *context, enum channel channel, const char *bytes, size_t length)
{
    struct buffer *errors = context;
    if ((channel == CHANNEL_ERROR || channel == CHANNEL_STDERR) && errors->length < 1500)
        buffer_add(errors, bytes, length);
}

static int load(struct client *client, struct cancel *cancel, struct error *err)
{
    const struct plugin *plugin = client->plugin;
    struct host_needs needs = { plugin->name, &plugin->grants, client->preview,
                                sanitizer_of(plugin) };
    if (sandbox_start_host(client->sandbox, &needs, &client->host, err) < 0)
        return -1;
    client->running = true;

    int stream = client->host.stream;
    int sent = frame_send(stream, FRAME_LOAD, plugin->code.bytes, plugin->code.length);
    scoped(buffer) struct buffer errors = { 0 };
    if (exchange(client, sent, &(struct sink){ collect_errors, &errors }, cancel, err) == 0)
        return 0;
    return fail_as(err, err->fault ?: FAULT_FAILED, "cannot load %s: %s%s", plugin->path,
                   buffer_text(&errors), err->text);
}

int client_start(struct client *client, const struct sink *sink, struct cancel *cancel,
                 struct error *err)
{
    struct error ignored;
    /* A host is silent between calls, unless it has died or is out of step. */
    if (client->running && (client->received.length ||
                            poll(&(struct pollfd){ client->host.stream, POLLIN, 0 }, 1, 0) > 0))
        end(client, 0, &ignored);
    if (client->running)
        return 0;

    json_object_put(client->declared);
    client->declared = json_object_new_array();
    if (load(client, cancel, err) == 0) {
        json_object *settings = json_object_get(client->plugin->settings);
        int sent = frame_send_json(client->host.stream, FRAME_START,
                                   json_make("entry", client->plugin->name, "settings", settings));
        if (exchange(client, sent, sink, cancel, err) == 0)
            return 0;
    }
    if (client->running)
        end(client, 0, &ignored);
    return -1;
}

int client_call(struct client *client, json_object *request, const struct sink *sink,
                struct cancel *cancel, struct error *err)
{
    scoped(json) json_object *taken = request;
    if (client_start(client, sink, cancel, err) < 0)
        return -1;
    int sent = frame_send_json(client->host.stream, FRAME_CALL, take(taken));
    int status = exchange(client, sent, sink, cancel, err);
    client->losses += status < 0 && *err->text;
    return status;
}

void drop_client(struct client *client)
{
    struct error ignored;
    if (client->running) {
        frame_send(client->host.stream, FRAME_STOP, NULL, 0);
        bool stopped = await(client, STOP_SECONDS, &nowhere, NULL, &ignored) <= FAILED;
        end(client, stopped ? GRACE_SECONDS : 0, &ignored);
    }
    json_object_put(take(client->declared));
}
