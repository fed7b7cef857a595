/* Actions that have a file of their own. */
#pragma once
#include "terminal/command.h"

int sessions_replay(const struct invocation *invocation, struct error *err);
int policy_replay(const struct invocation *invocation, struct error *err);
int policy_suggest(const struct invocation *invocation, struct error *err);
int plugin_new(const struct invocation *invocation, struct error *err);
int plugin_check(const struct invocation *invocation, struct error *err);
int plugin_test(const struct invocation *invocation, struct error *err);

/* A listener that writes notices to stderr. */
void print_notice(void *context, json_object *event);
/* The config, with these plugins in place of the chosen ones unless there are none. */
struct config *config_with_plugins(const struct invocation *invocation, json_object *names,
                                   struct error *err);
