#include "rein/subcommands.h"

static void print_tool(const struct tool *tool, bool is_offered)
{
    scoped(json) json_object *effects = effects_to_json(tool->effects);
    const char *comma = "";
    text_print(stdout, "%s(", tool->name);
    json_each_member(name, schema, json_get(tool->schema, "properties")) {
        text_print(stdout, "%s%s%s", comma, name,
                   json_contains(json_get(tool->schema, "required"), name) ? "" : "?");
        comma = ", ";
    }
    text_print(stdout, ")  [%s:%s", tool->plugin, json_count(effects) ? "" : " none");
    json_each(effect, effects)
        printf(" %s", json_text(effect));
    text_print(stdout, "]%s\n    %.*s\n", is_offered ? "" : "  always denied",
               (int)strcspn(tool->description, "\n"), tool->description);
}

int rein_tools(const struct invocation *invocation, struct error *err)
{
    scoped(terminal) struct terminal terminal = { 0 };
    if (terminal_open(&terminal, invocation, err) < 0)
        return -1;
    scoped(json) json_object *list = json_object_new_array();
    for (size_t i = 0; i < agent_tools(terminal.agent)->count; i++) {
        const struct tool *tool = agent_tools(terminal.agent)->items[i];
        if (invocation->json)
            json_push(list, tool_describe(tool));
        else
            print_tool(tool, tools_find(agent_offered(terminal.agent), tool->name));
    }
    return invocation->json ? print_json(list, err) : 0;
}
