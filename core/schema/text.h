/* What a schema can ask of text: a `pattern` or a `format`. */
#pragma once
#include "base/json.h"

enum match { MATCH_NO, MATCH_YES, MATCH_BAD_PATTERN, MATCH_TOO_COSTLY };

/* The pattern is not anchored. Both may hold NULs. */
enum match pattern_match(const char *pattern, size_t pattern_length, const char *text,
                         size_t length);

/* NULL if the text has that format, or the format is unknown. Otherwise what was expected, as in
 * `a date such as "2024-12-31"`. */
const char *format_expects(const char *format, const char *text, size_t length);
