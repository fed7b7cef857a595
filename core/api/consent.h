/* The words that approve a call, from a person or a program. */
#pragma once
#include "api/agent.h"

/* Yes or always if `said` is that one word, but for white space around it. Else a bare no. */
struct answer consent_read(const struct buffer *said);
