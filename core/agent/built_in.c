/* The plugin `agent`: tools that need a model. They reach files only through dispatch. */
#include "agent/result.h"
#include "base/text.h"

struct built_in {
    struct agent *agent;
    struct tool task, inspect_image;
};

static void say(const struct sink *sink, const char *text)
{
    sink->write(sink->context, CHANNEL_STDOUT, text, strlen(text));
}

static bool is_chosen(const struct agent *agent, const struct tool *tool, json_object *entries)
{
    const struct plugin *plugin;
    for (size_t i = 0;
         (plugin = registry_plugin(agent->registry, i)) && !text_is(plugin->name, tool->plugin);)
        i++;
    json_each(entry, entries)
        if (text_is(json_string(entry, "name"), tool->plugin) ||
            (plugin && !json_has(entry, "name") &&
             text_is(json_string(entry, "load"), plugin->entry->load)))
            return true;
    return false;
}

/* At most the parent's tools, and no subagents of its own. */
static int choose_tools(const struct built_in *built_in, json_object *profile, struct tools *tools,
                        struct error *err)
{
    const struct agent *agent = built_in->agent;
    json_object *names = json_get(profile, "plugins");
    scoped(json) json_object *entries = names ? config_select(agent->config, names, err) : NULL;
    if (names && !entries)
        return -1;
    for (size_t i = 0; i < agent->offered.count; i++) {
        const struct tool *tool = agent->offered.items[i];
        if (tool != &built_in->task && tool->run && (!names || is_chosen(agent, tool, entries)))
            append(tools->items, tools->count) = tool;
    }
    return 0;
}

static struct model *open_model(const struct agent *agent, const char *name, struct error *err)
{
    const struct model *usual = agent_model(agent);
    return model_open(agent->config, name ?: usual ? model_name(usual) : NULL, err);
}

static int run_task(const struct tool *tool, json_object *arguments, const struct sink *sink,
                    struct cancel *, struct error *err)
{
    const struct built_in *built_in = tool->context;
    struct agent *agent = built_in->agent;
    const char *name = json_string(arguments, "agent");
    json_object *profile = name ? json_dig(agent->config->written, "agents", name) : NULL;
    scoped(thread) struct thread thread;
    thread_start(&thread, agent, agent->call_id);
    struct tools tools = { 0 };
    if (!(thread.model = open_model(agent, json_string(profile, "model"), err)) ||
        choose_tools(built_in, profile, &tools, err) < 0)
        return -1;
    conversation_start(thread.conversation = allocate(sizeof *thread.conversation));
    thread.system = prompt_make(agent, json_string(profile, "prompt"));
    thread.callable = &thread.offered;
    free(thread_offer(&thread, &tools, NULL));
    free(tools.items);
    if (thread_record(&thread, json_make("type", "user", "text", json_string(arguments, "prompt")),
                      err) < 0 ||
        loop_run(&thread, err) < 0)
        return fail_within(err, "the subagent stopped: ");
    say(sink, buffer_text(&thread.text));
    return 0;
}

static int inspect_image(const struct tool *tool, json_object *arguments, const struct sink *sink,
                         struct cancel *, struct error *err)
{
    struct agent *agent = ((const struct built_in *)tool->context)->agent;
    const char *name = json_string(agent->config->written, "vision_model");
    if (!name)
        return fail(err, "no vision model is set: name one as `vision_model` in rein.yaml");
    if (!tools_find(&agent->tools, "view_image"))
        return fail(err, "inspect_image needs the plugin `image`: add it to --plugins");
    scoped(thread) struct thread thread;
    thread_start(&thread, agent, agent->call_id);
    conversation_start(thread.conversation = allocate(sizeof *thread.conversation));
    scoped(json) json_object *path = json_make("path", json_string(arguments, "path"));
    scoped(memory) char *id = text_format("%s-view", agent->call_id);
    scoped(json) json_object *call =
        json_make("id", id, "name", "view_image", "arguments", json_dump(path));
    scoped(json) json_object *seen = dispatch(&thread, call, &(enum fault){ 0 }, err);
    if (seen && !json_has(seen, "images"))
        return fail(err, "%s", json_string(seen, "error") ?: "view_image gave no image");
    if (!seen || !(thread.model = model_open(agent->config, name, err)))
        return -1;
    json_object *question = json_make("type", "user", "text", json_string(arguments, "question"),
                                      "images", json_object_get(json_get(seen, "images")));
    json_object *reply =
        thread_ask_aside(&thread, thread.model, "Answer from the image alone, with exact values.",
                         question, &(bool){ false }, err);
    if (!reply)
        return -1;
    say(sink, json_string(reply, "text"));
    return thread_record(&thread, reply, err);
}

static json_object *task_schema(const struct config *config)
{
    json_object *schema = json_literal(
        "{\"type\":\"object\",\"additionalProperties\":false,\"required\":[\"prompt\"],\"properties\":{"
        "\"prompt\":{\"type\":\"string\",\"minLength\":1,\"description\":\"The whole task: it sees nothing else.\"}}}");
    scoped(json) json_object *names = json_object_new_array();
    scoped(buffer) struct buffer about = { 0 };
    buffer_add_text(&about, "A specialist to use.");
    json_each_member(name, profile, json_get(config->written, "agents")) {
        json_push(names, name);
        if (json_string(profile, "description"))
            buffer_printf(&about, "\n%s: %s", name, json_string(profile, "description"));
    }
    if (json_count(names))
        json_set(json_get(schema, "properties"), "agent",
                 json_make("type", "string", "enum", take(names), "description", about.bytes));
    return schema;
}

struct built_in *built_in_open(struct agent *agent)
{
    struct built_in *built_in = allocate(sizeof *built_in);
    *built_in = (struct built_in){
        .agent = agent,
        .task = { "task", "Give a task to a subagent with a fresh context, and get its answer.",
                  "agent", task_schema(agent->config), .run = run_task, .context = built_in },
        .inspect_image = { "inspect_image", "Ask a vision model a question about an image file.",
                           "agent",
                           json_literal(
                               "{\"type\":\"object\",\"additionalProperties\":false,"
                               "\"required\":[\"path\",\"question\"],\"properties\":{"
                               "\"path\":{\"type\":\"string\"},\"question\":{\"type\":\"string\"}}}"),
                           json_make("path", "read"), EFFECT_READ, inspect_image,
                           .context = built_in },
    };
    return built_in;
}

void built_in_list(struct built_in *built_in, struct tools *tools)
{
    append(tools->items, tools->count) = &built_in->task;
    append(tools->items, tools->count) = &built_in->inspect_image;
}

void drop_built_in(struct built_in **owner)
{
    struct built_in *built_in = take(*owner);
    if (!built_in)
        return;
    json_object_put(built_in->task.schema);
    json_object_put(built_in->inspect_image.schema);
    json_object_put(built_in->inspect_image.roles);
    free(built_in);
}
