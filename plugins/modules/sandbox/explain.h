/* Telling people and models what the sandbox allows, and when it is what stopped them. */
#pragma once
#include "sandbox/environment.h"

char *explain_failed_call(const struct environment *environment, const struct host_needs *needs,
                          const char *output);
json_object *explain_grants(const struct config *config, const struct host_needs *needs);
