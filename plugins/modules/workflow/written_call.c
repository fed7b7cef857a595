#include "workflow/written_call.h"

#include <ctype.h>

/* What comes before a tool's name, in the formats that models are trained on. A quoted opening is
 * a JSON key, and then only arguments tell a call from data that has a name. */
static const char *const openings[] = {
    "\"name\"",     "'name'",        "\"tool\"",         "\"function\"",
    "<function",    "<invoke name",  "<tool_call>",      "<tool_name>",
    "[TOOL_CALLS]", "to=functions.", "<|tool_call>call", "tool▁sep｜>",
};
static const char *const argument_keys[] = { "arguments", "parameters", "\"args\"", "\"input\"" };
static const char *const quoting[] = { "example", "looks like", "such as", "e.g." };
static const char *const announcing[] = { "I will", "I'll", "let me", "I need to", "this will" };

#define mentions(text, phrases) mentions_any(text, phrases, countof(phrases))
static bool mentions_any(const char *text, const char *const *phrases, size_t count)
{
    while (count && !strcasestr(text, phrases[count - 1]))
        count--;
    return count;
}

/* Just past the name of a tool, if one starts here. */
static const char *past_tool(const char *text, const struct tools *tools)
{
    for (size_t i = 0; i < tools->count; i++) {
        const char *name = tools->items[i]->name;
        const char *end = text_starts(text, name) ? text + strlen(name) : "_";
        if (!isalnum((unsigned char)*end) && *end != '_' && *end != '-')
            return end;
    }
    return NULL;
}

static bool call_starts(const char *text, const struct tools *tools, bool has_arguments)
{
    for (size_t i = 0; i < countof(openings); i++)
        if (*text == *openings[i] && text_starts(text, openings[i])) {
            const char *name = text + strlen(openings[i]);
            return (has_arguments || !strchr("\"'", *text)) &&
                   past_tool(name + strspn(name, " \r\n:=\"'"), tools);
        }
    return false;
}

enum written_call written_call_in(const char *text, const struct tools *tools)
{
    const char *function = past_tool(text + strspn(text, " \r\n["), tools);
    if (function && *function == '(' && strchr(")]", text[strlen(text) - 1]))
        return WRITTEN_CALL;

    bool has_arguments = mentions(text, argument_keys), announces = mentions(text, announcing);
    bool in_block = false, in_span = false, is_suspect = false;
    const char *past_code = "";
    for (const char *at = text; *at; at++) {
        if (text_starts(at, "```")) {
            in_block = !in_block;
            past_code = (at += 2) + 1;
        } else if (!in_block && (*at == '`' || *at == '\n')) {
            in_span = *at == '`' && !in_span;
        } else if (call_starts(at, tools, has_arguments)) {
            if (!in_block && !in_span)
                return WRITTEN_CALL;
            is_suspect |= in_block || *text == '`' || announces;
        }
    }
    if (!is_suspect || (!announces && *text != '`' && mentions(text, quoting)))
        return WRITTEN_NONE;
    return announces || in_block || text_is_blank(past_code) ? WRITTEN_CALL : WRITTEN_UNCLEAR;
}
