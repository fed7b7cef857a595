#define PCRE2_CODE_UNIT_WIDTH 8
#include "schema/text.h"

#include <arpa/inet.h>
#include <pcre2.h>

/* Patterns can backtrack. A long text needs a few steps for each byte even if they do not. */
enum { STEP_LIMIT = 1000000, STEPS_PER_BYTE = 4, MINUTES_A_DAY = 24 * 60 };

enum match pattern_match(const char *pattern, size_t pattern_length, const char *text,
                         size_t length)
{
    int cause;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, pattern_length,
                      PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX, &cause, &offset, NULL);
    if (!code)
        return MATCH_BAD_PATTERN;
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(limits, STEP_LIMIT + STEPS_PER_BYTE * length);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    int found = pcre2_match(code, (PCRE2_SPTR)text, length, 0, 0, data, limits);
    pcre2_match_data_free(data);
    pcre2_match_context_free(limits);
    pcre2_code_free(code);
    return found >= 0 ? MATCH_YES : found == PCRE2_ERROR_NOMATCH ? MATCH_NO : MATCH_TOO_COSTLY;
}

static int two_digits(const char *at)
{
    return (at[0] - '0') * 10 + at[1] - '0';
}

static bool is_real_day(const char *text, size_t)
{
    static const int lengths[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    int century = two_digits(text), year = two_digits(text + 2), month = two_digits(text + 5);
    bool has_leap_day = month == 2 && (year ?: century) % 4 == 0;
    return two_digits(text + 8) <= lengths[month - 1] + has_leap_day;
}

/* Only the last minute of a day in UTC can have a second 60. */
static bool is_real_second(const char *text, size_t)
{
    const char *zone = strpbrk(text, "+-");
    int ahead = zone ? two_digits(zone + 1) * 60 + two_digits(zone + 4) : 0;
    int minute = two_digits(text) * 60 + two_digits(text + 3);
    minute += zone && *zone == '-' ? ahead : -ahead;
    return two_digits(text + 6) < 60 || (minute + 1) % MINUTES_A_DAY == 0;
}

static bool is_real_moment(const char *text, size_t length)
{
    return is_real_day(text, length) && is_real_second(strpbrk(text, "Tt") + 1, length);
}

static bool is_ip_address(const char *text, size_t)
{
    return inet_pton(strchr(text, ':') ? AF_INET6 : AF_INET, text, &(struct in6_addr){ 0 }) == 1;
}

static bool is_pattern(const char *text, size_t length)
{
    return pattern_match(text, length, "", 0) != MATCH_BAD_PATTERN;
}

// clang-format off
/* RFC 3339 */
#define DATE "\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])"
#define CLOCK "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME CLOCK ":([0-5]\\d|60)(\\.\\d+)?(Z|[+-]" CLOCK ")"
#define DURATION "P(\\d+W|(?=.)(\\d+Y)?(\\d+M)?(\\d+D)?(T(?=.)(\\d+H)?(\\d+M)?(\\d+(\\.\\d+)?S)?)?)"
/* RFC 1123 and RFC 5321 */
#define LABEL "(?!-)[a-z\\d-]{1,63}+(?<!-)"
#define HOST "(?=.{1,253}$)" LABEL "(\\." LABEL ")*+"
#define ATOM "[\\w!#$%&'*+/=?^`{|}~-]++"
#define QUOTED "\"([ !#-[\\]-~]|\\\\[ -~])*+\""
#define OCTET "(25[0-5]|2[0-4]\\d|1?\\d?\\d)"
#define EMAIL "(" ATOM "(\\." ATOM ")*+|" QUOTED ")@" \
              "(" HOST "|\\[(" OCTET "(\\." OCTET "){3}|IPv6:[\\da-f:.]++)])"
/* RFC 3986 */
#define URI_TEXT(more) "(?:[\\w.~!$&'()*+,;=" more "-]++|%[\\da-f]{2})*+"
#define SCHEME "[a-z][a-z\\d+.-]*+:"
#define AUTHORITY "//(" URI_TEXT(":") "@)?(\\[[\\w:.]++]|" URI_TEXT("") ")(:\\d*+)?(?![^/?#])"
#define URI_REST "(" AUTHORITY "|(?!//))" URI_TEXT(":@/?") "(#" URI_TEXT(":@/?") ")?"
#define WHOLE(pattern) "(?i)^(?:" pattern ")$"

static const struct format {
    const char *name, *expected, *pattern;
    bool (*confirm)(const char *text, size_t length); /* of text that matches; may be NULL */
} formats[] = {
    { "date", "a date such as \"2024-12-31\"", WHOLE(DATE), is_real_day },
    { "time", "a time with its zone, such as \"17:30:00Z\" or \"17:30:00+01:00\"",
      WHOLE(TIME), is_real_second },
    { "date-time", "a date and time with its zone, such as \"2024-12-31T17:30:00Z\"",
      WHOLE(DATE "T" TIME), is_real_moment },
    { "duration", "a duration such as \"P3D\" or \"PT1H30M\"", WHOLE(DURATION), NULL },
    { "email", "an email address such as \"ann@example.com\"", WHOLE(EMAIL), NULL },
    { "hostname", "a host name such as \"example.com\"", WHOLE(HOST), NULL },
    { "ipv4", "an IPv4 address such as \"192.0.2.1\"", WHOLE("[\\d.]++"), is_ip_address },
    { "ipv6", "an IPv6 address such as \"2001:db8::1\"", WHOLE("[\\da-f]*+:[\\da-f:.]++"),
      is_ip_address },
    { "uri", "an absolute URI such as \"https://example.com/a%20b\"", WHOLE(SCHEME URI_REST), NULL },
    { "uri-reference", "a URI or a relative one, such as \"../a%20b\"",
      WHOLE("(" SCHEME "|(?![^/?#:]*+:))" URI_REST), NULL },
    { "uuid", "a UUID such as \"123e4567-e89b-12d3-a456-426614174000\"",
      WHOLE("[\\da-f]{8}(-[\\da-f]{4}){3}-[\\da-f]{12}"), NULL },
    { "json-pointer", "a JSON pointer such as \"/items/0\"", WHOLE("(/(?:[^~]++|~[01])*+)?"), NULL },
    { "regex", "a valid regular expression", "", is_pattern },
};
// clang-format on

const char *format_expects(const char *name, const char *text, size_t length)
{
    for (const struct format *format = formats; format < formats + countof(formats); format++)
        if (text_is(format->name, name) &&
            (pattern_match(format->pattern, strlen(format->pattern), text, length) != MATCH_YES ||
             (format->confirm && !format->confirm(text, length))))
            return format->expected;
    return NULL;
}
