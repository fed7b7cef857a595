/* `${NAME}` in a plugin's settings. The values go to the plugin's host and nowhere else. */
#pragma once
#include "api/plugin.h"

/* Fill in the plugin's `settings` and `secrets` from its entry and rein's environment. */
int settings_expand(struct plugin *plugin, const struct config *config, struct error *err);

/* Add what the plugin said, with `${NAME}` again wherever it quotes a value. */
void settings_conceal(const struct plugin *plugin, const char *bytes, size_t length,
                      struct buffer *out);
