#pragma once
#include "models/api.h"

/* bedrock.c: the members of `struct api` for the address and the credentials. */
int bedrock_open(struct client *client, const struct config *config, struct error *err);
void bedrock_close(struct client *client);
int bedrock_sign(struct client *client, struct http_request *request, struct cancel *cancel,
                 struct error *err);

stream_feed eventstream_feed;
