/* Whether the user has accepted a workspace's .rein/ as it is now. */
#pragma once
#include "base/json.h"

enum trust {
    TRUST_NEEDLESS, /* there is nothing in it */
    TRUST_MISSING,  /* never given, or something has changed since */
    TRUST_HOLDS,
};

enum trust trust_of(const char *workspace);
/* What trusting would cover, as path to SHA-256: all in .rein/ and the plugin files it names. */
json_object *trust_survey(const char *workspace, struct error *err);
/* Accept exactly what a survey saw; with NULL, nothing any more. */
int trust_record(const char *workspace, json_object *survey, struct error *err);
