/* The terminal as a front end: it draws events and asks for approvals. */
#pragma once
#include "cli/command.h"

struct terminal *terminal_open(const struct config *config, enum terminal_mode mode);
void drop_terminal(struct terminal **terminal);

/* Its `ask` is NULL when there is no controlling terminal. */
struct front terminal_front(struct terminal *terminal);
