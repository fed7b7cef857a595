#pragma once
#include "api/config.h"

/* One config file by itself, checked and with its paths made absolute. */
int config_read_layer(struct document *layer, const char *path, json_object *schema,
                      struct error *err);
/* Release what config_parse made. */
void config_unparse(struct config *config);
