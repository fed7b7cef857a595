/* A stored session, for people. */
#pragma once
#include "api/event.h"

/* {id, workspace, model, rounds, compactions, usage, cost?, context: {largest, window?, rounds:
 * []}, output: {largest, cap?}, tools: {NAME: {calls, failed, ms}}} */
json_object *report_make(const char *folder, const struct listener *listener, struct error *err);
/* The report as label to phrase. */
json_object *report_phrases(json_object *report);

/* How a transcript shows an event: {kind, title, text?, diff?, images?}. NULL if it does not. */
json_object *transcript_entry(json_object *event);

/* page.c: both as one HTML page that needs nothing else. */
int page_write(FILE *out, const char *folder, json_object *report, struct error *err);
