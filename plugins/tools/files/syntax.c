#define PCRE2_CODE_UNIT_WIDTH 8
#include "syntax.h"

#include <json-c/json.h>
#include <pcre2.h>
#include <yaml.h>

#include "text.h"

enum { DEPTH_LIMIT = 200 };

/* What may hold a bracket that is no bracket. Each ends with the text at the latest, so that
 * nothing is searched twice. */
#define UNTIL(end) "(?s:.*?)(?:" end "|\\z)"
#define QUOTED(quote) quote "(?s:\\\\.|(?!" quote ")[^\\\\])*+(?:" quote ")?"
#define IN_LINE(quote) quote "(?:\\\\\\r?\\n|\\\\.|[^" quote "\\\\\\n])*+" quote "?"
#define C_COMMENTS "//.*|/\\*" UNTIL("\\*/")
#define CHARACTER "'(?:\\\\.[^'\\n]{0,8}|[^'\\\\\\n])'"
#define REGULAR_EXPRESSION \
    "(?<=[(,=:!&|?]|[(,=:!&|?>] |return )/(?:\\\\.|\\[(?:\\\\.|[^]\\n])*+]?|[^/\\n])++/?"

static const struct language {
    const char *endings, *passed_over;
} languages[] = {
    { ".py.pyi", "#.*|" QUOTED("\"\"\"") "|" QUOTED("'''") "|" IN_LINE("\"") "|" IN_LINE("'") },
    { ".c.h.cc.cpp.hpp",
      C_COMMENTS "|R\"(\\w{0,16})\\(" UNTIL("\\)\\1\"") "|" IN_LINE("\"") "|" CHARACTER },
    { ".java", C_COMMENTS "|" QUOTED("\"\"\"") "|" IN_LINE("\"") "|" CHARACTER },
    { ".go", C_COMMENTS "|`" UNTIL("`") "|" IN_LINE("\"") "|" CHARACTER },
    { ".rs", C_COMMENTS "|\\bb?r(#{0,8})\"" UNTIL("\"\\1") "|" QUOTED("\"") "|" CHARACTER },
    { ".js.mjs.cjs.ts",
      C_COMMENTS "|" REGULAR_EXPRESSION "|" QUOTED("`") "|" IN_LINE("\"") "|" IN_LINE("'") },
};

#define flaw_at(text, at, ...)                                           \
    ({                                                                   \
        struct flaw made = { count_newlines((text).bytes, at) + 1, "" }; \
        snprintf(made.what, sizeof made.what, __VA_ARGS__);              \
        made;                                                            \
    })

static void drop_code(pcre2_code **code)
{
    pcre2_code_free(*code);
}

static void drop_found(pcre2_match_data **found)
{
    pcre2_match_data_free(*found);
}

static struct flaw bracket_flaw(const struct language *language, struct span text)
{
    static const char openers[] = "([{", closers[] = ")]}";
    char pattern[512];
    snprintf(pattern, sizeof pattern, "%s|[][(){}]", language->passed_over);
    scoped(code) pcre2_code *code = surely(pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                                         0, &(int){ 0 }, &(size_t){ 0 }, NULL));
    scoped(found) pcre2_match_data *found = surely(pcre2_match_data_create(2, NULL));
    const size_t *range = pcre2_get_ovector_pointer(found);
    const char *open[DEPTH_LIMIT];
    int depth = 0, status;
    for (size_t from = 0; (status = pcre2_match(code, (PCRE2_SPTR)text.bytes, text.length, from, 0,
                                                found, NULL)) > 0;
         from = range[1]) {
        const char *at = text.bytes + range[0], *closer = strchr(closers, *at);
        if (strchr(openers, *at) && depth == DEPTH_LIMIT)
            return (struct flaw){ 0 };
        if (strchr(openers, *at))
            open[depth++] = at;
        else if (closer && !depth)
            return flaw_at(text, at, "this `%c` closes nothing", *at);
        else if (closer && *open[--depth] != openers[closer - closers])
            return flaw_at(text, at, "this `%c` does not fit the `%c` of line %zu", *at,
                           *open[depth], count_newlines(text.bytes, open[depth]) + 1);
    }
    return depth && status == PCRE2_ERROR_NOMATCH
               ? flaw_at(text, open[depth - 1], "this `%c` is never closed", *open[depth - 1])
               : (struct flaw){ 0 };
}

static struct flaw json_flaw(struct span text)
{
    json_tokener *tokener = surely(json_tokener_new_ex(DEPTH_LIMIT));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object_put(json_tokener_parse_ex(tokener, text.bytes, (int)text.length));
    const char *at = text.bytes + json_tokener_get_parse_end(tokener);
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        json_object_put(json_tokener_parse_ex(tokener, "", 1));
    enum json_tokener_error error = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    return error == json_tokener_success || error == json_tokener_error_depth
               ? (struct flaw){ 0 }
               : flaw_at(text, at, "%s", json_tokener_error_desc(error));
}

static struct flaw yaml_flaw(struct span text)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        abort();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.bytes, text.length);
    yaml_event_t event;
    yaml_event_type_t type = YAML_NO_EVENT;
    /* libyaml's time grows with the square of the depth. */
    while (type != YAML_STREAM_END_EVENT && parser.flow_level < DEPTH_LIMIT &&
           yaml_parser_parse(&parser, &event)) {
        type = event.type;
        yaml_event_delete(&event);
    }
    struct flaw flaw = { 0 };
    if (parser.error == YAML_SCANNER_ERROR || parser.error == YAML_PARSER_ERROR) {
        flaw.line = parser.problem_mark.line + 1;
        snprintf(flaw.what, sizeof flaw.what, "%s", parser.problem);
    }
    yaml_parser_delete(&parser);
    return flaw;
}

static bool has_ending(const char *path, const char *endings)
{
    const char *ending = strrchr(path, '.');
    for (const char *at = endings; ending && (at = strstr(at, ending)); at++)
        if (strchr(".", at[strlen(ending)]) && ending[1])
            return true;
    return false;
}

struct flaw syntax_flaw(const char *path, struct span text)
{
    text = span_from(text, mark_length(text));
    if (!span_trim(text).length || text.length > SOURCE_LIMIT)
        return (struct flaw){ 0 };
    if (has_ending(path, ".json"))
        return json_flaw(text);
    if (has_ending(path, ".yaml.yml"))
        return yaml_flaw(text);
    for (size_t i = 0; i < sizeof languages / sizeof *languages; i++)
        if (has_ending(path, languages[i].endings))
            return bracket_flaw(&languages[i], text);
    return (struct flaw){ 0 };
}
