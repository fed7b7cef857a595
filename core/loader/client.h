/* rein's side of one rein-host. A host that fails is ended, and started again at its next use. */
#pragma once
#include "api/plugin.h"

struct client {
    const struct plugin *plugin;
    struct sandbox *sandbox;
    bool preview;

    size_t losses; /* calls that crashed, exited or ran out of time */
    bool running;
    struct host host;
    struct buffer received;
    json_object *declared; /* the notes that its start hook sent */
};

/* These fail as a tool_fn does. */
int client_start(struct client *client, const struct sink *sink, struct cancel *cancel,
                 struct error *err);

/* Takes `request`, which is a FRAME_CALL's. */
int client_call(struct client *client, json_object *request, const struct sink *sink,
                struct cancel *cancel, struct error *err);

/* Runs the stop hook. */
void drop_client(struct client *client);
