/* The terminal as a front end: it draws events and asks for approvals. */
#pragma once
#include "terminal/command.h"

/* If stdout cannot be written, it requests `cancel`, and terminal_check then says why. */
struct terminal *terminal_open(const struct config *config, enum terminal_mode mode,
                               struct cancel *cancel);
void drop_terminal(struct terminal **terminal);

/* Open an agent whose events this terminal draws, unless `options` names another listener. */
struct agent *terminal_open_agent(struct terminal *terminal, const struct config *config,
                                  struct agent_options options, struct error *err);

/* -1 if something could not be written to stdout. */
int terminal_check(const struct terminal *terminal, struct error *err);

/* Where progress goes: stdout in a chat, else stderr. Borrowed. */
struct screen *terminal_screen(struct terminal *terminal);

/* The keys that approval prompts have set aside since the last call. */
char *terminal_take_typed(struct terminal *terminal);

/* Write a value to stdout as one line, with all that could steer a terminal as \u escapes. */
int terminal_print_json(json_object *value);
