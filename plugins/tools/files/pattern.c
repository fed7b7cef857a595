#include "pattern.h"

enum {
    SHORT_LINE = 512,
    QUICK_LIMIT = 2000, /* of PCRE2's own steps, from each start in a short line */
    /* Work is counted in bytes that the matcher moves over. */
    WORK_OF_STEP = 4,
    WORK_PER_BYTE = 1000,
    WORK_PER_FILE = 10000000,
    STACK_LIMIT = 64 << 20,
};

/* PCRE2's own limit starts afresh at each byte and does not count a scan, so it bounds no line. */
static int charge(pcre2_callout_block *step, void *context)
{
    struct pattern *pattern = context;
    pattern->credit -=
        WORK_OF_STEP + llabs((int64_t)step->current_position - (int64_t)pattern->position);
    pattern->position = step->current_position;
    return pattern->credit < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static pcre2_code *compile(rein_call *call, const char *source, uint32_t options)
{
    int fault;
    size_t column;
    pcre2_compile_context *context = surely(pcre2_compile_context_create(NULL));
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF); /* a lone CR ends a line for ^ and $ */
    pcre2_code *code = pcre2_compile(
        (PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
        options | PCRE2_MULTILINE | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &fault, &column, context);
    pcre2_compile_context_free(context);
    if (code) {
        pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
        return code;
    }
    PCRE2_UCHAR cause[256];
    pcre2_get_error_message(fault, cause, sizeof cause);
    rein_format(call, REIN_ERROR,
                "bad pattern at column %zu: %s." NEXT
                "grep with \\ before each bracket or sign that you mean literally.",
                column, (char *)cause);
    return NULL;
}

int pattern_compile(struct pattern *pattern, rein_call *call, const char *source)
{
    if (!strpbrk(source, "\\^$.[]|()?*+{}\r\n")) {
        pattern->literal = span_of(source);
        return 0;
    }
    if (!(pattern->quick = compile(call, source, 0)) ||
        !(pattern->metered = compile(call, source, PCRE2_AUTO_CALLOUT)))
        return -1;
    pattern->match = surely(pcre2_match_data_create(1, NULL));
    pattern->quick_limits = surely(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(pattern->quick_limits, QUICK_LIMIT);
    pattern->meter = surely(pcre2_match_context_create(NULL));
    pcre2_set_callout(pattern->meter, charge, pattern);
    pcre2_set_match_limit(pattern->meter, UINT32_MAX);
    pattern->stack = pcre2_jit_stack_create(1 << 15, STACK_LIMIT, NULL);
    pcre2_jit_stack_assign(pattern->meter, NULL, pattern->stack);
    return 0;
}

void pattern_renew(struct pattern *pattern)
{
    pattern->credit = WORK_PER_FILE;
}

struct span pattern_skip(const struct pattern *pattern, struct span lines)
{
    if (!pattern->literal.bytes)
        return lines;
    const char *match =
        memmem(lines.bytes, lines.length, pattern->literal.bytes, pattern->literal.length);
    return match ? span_from_line(lines, (size_t)(match - lines.bytes))
                 : span_from(lines, lines.length);
}

const char *pattern_find(struct pattern *pattern, struct span line)
{
    if (pattern->literal.bytes)
        return memmem(line.bytes, line.length, pattern->literal.bytes, pattern->literal.length);
    PCRE2_SPTR subject = (PCRE2_SPTR)line.bytes;
    pattern->credit += (int64_t)line.length * WORK_PER_BYTE;
    pattern->position = 0;
    int status = line.length > SHORT_LINE ? PCRE2_ERROR_MATCHLIMIT
                                          : pcre2_match(pattern->quick, subject, line.length, 0, 0,
                                                        pattern->match, pattern->quick_limits);
    if (status < PCRE2_ERROR_NOMATCH)
        status = pcre2_match(pattern->metered, subject, line.length, 0, 0, pattern->match,
                             pattern->meter);
    if (status < PCRE2_ERROR_NOMATCH)
        pattern->credit = -1;
    return status < 0 ? NULL : line.bytes + pcre2_get_ovector_pointer(pattern->match)[0];
}

void drop_pattern(struct pattern *pattern)
{
    pcre2_code_free(pattern->quick);
    pcre2_code_free(pattern->metered);
    pcre2_match_context_free(pattern->quick_limits);
    pcre2_match_context_free(pattern->meter);
    pcre2_jit_stack_free(pattern->stack);
    pcre2_match_data_free(pattern->match);
}
