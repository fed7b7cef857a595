/* Bringing files from outside to where the sandbox can show them, with rein's own credentials. */
#pragma once
#include "api/config.h"
#include "api/event.h"
#include "base/cancel.h"

/* Copy files, folders and s3:// objects into `folder`, names intact. Emits `progress` events. */
int fetch_inputs(const struct config *config, json_object *sources, const char *folder,
                 const struct listener *listener, struct cancel *cancel, struct error *err);

/* Each input's name to what tells its content apart: a digest, or for s3:// the listing. */
json_object *inputs_identify(const struct config *config, json_object *sources,
                             struct cancel *cancel, struct error *err);

/* Tell the model what `folder` holds, under the name that tools have for it. Bounded; NULL if it
 * holds no file. */
char *inputs_describe(const char *folder, const char *shown_as);

/* The local folders for a plugin entry's `share`: paths (missing ones are left out), git URLs
 * pinned to a revision, and s3:// prefixes, the last two through the user's cache. */
json_object *fetch_shared(const struct config *config, json_object *sources,
                          const struct listener *listener, struct cancel *cancel,
                          struct error *err);
