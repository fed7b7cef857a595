#include "loader/binding.h"

enum { EXPLAINED_TAIL = 4096 };

/* Passes output on, and keeps its end for the sandbox to look at. */
struct watch {
    const struct sink *sink;
    struct buffer tail;
};

static void watch_output(void *context, enum channel channel, const char *bytes, size_t length)
{
    struct watch *watch = context;
    watch->sink->write(watch->sink->context, channel, bytes, length);
    if (channel > CHANNEL_ERROR)
        return;
    size_t kept = length < EXPLAINED_TAIL ? length : EXPLAINED_TAIL;
    buffer_add(&watch->tail, bytes + length - kept, kept);
    if (watch->tail.length > EXPLAINED_TAIL)
        buffer_consume(&watch->tail, watch->tail.length - EXPLAINED_TAIL);
}

static json_object *request_for(const struct binding *binding, const char *suffix,
                                json_object *arguments)
{
    scoped(memory) char *function =
        text_format("%s%s", binding->declared ? ".call" : binding->tool.name, suffix);
    json_object *parameters =
        binding->declared ? NULL : json_get(binding->description, "parameters");
    return json_make("tool", binding->tool.name, "function", function, "parameters",
                     json_object_get(parameters), "arguments", json_object_get(arguments));
}

static int run_tool(const struct tool *tool, json_object *arguments, const struct sink *sink,
                    struct cancel *cancel, struct error *err)
{
    const struct binding *binding = tool->context;
    struct loaded *owner = binding->owner;
    struct watch watch = { .sink = sink };
    int status = client_call(&owner->client, request_for(binding, "", arguments),
                             &(struct sink){ watch_output, &watch }, cancel, err);
    if (status < 0 && !owner->client.running && *err->text)
        error_prefix(err, "%s: ", tool->name);
    scoped(memory) char *tail = buffer_take(&watch.tail);
    struct host_needs needs = { owner->plugin.name, .grants = &owner->plugin.grants };
    scoped(memory) char *note =
        status < 0 ? sandbox_explain(owner->client.sandbox, &needs, tail) : NULL;
    if (note) {
        scoped(memory) char *line = text_format("[%s]\n", note);
        sink->write(sink->context, CHANNEL_STDERR, line, strlen(line));
    }
    return status;
}

static int preview_tool(const struct tool *tool, json_object *arguments, const struct sink *sink,
                        struct cancel *cancel, struct error *err)
{
    const struct binding *binding = tool->context;
    const struct buffer *code = &binding->owner->plugin.code;
    /* An export's name is a string in the file, so most tools never need a second host. */
    scoped(memory) char *name = text_format("%s.preview", tool->name);
    if (!memmem(code->bytes, code->length, name, strlen(name) + 1))
        return 0;
    return client_call(&binding->owner->previewer, request_for(binding, ".preview", arguments),
                       sink, cancel, err);
}

struct binding *binding_make(struct loaded *owner, json_object *description, bool declared)
{
    struct binding *binding = allocate(sizeof *binding);
    *binding = (struct binding){
        .tool = { .name = json_string(description, "name"),
                  .description = json_string(description, "description"),
                  .plugin = owner->plugin.name,
                  .schema = json_get(description, "schema"),
                  .roles = json_get(description, "roles"),
                  .effects = json_int(description, "effects", 0),
                  .run = run_tool,
                  .preview = declared ? NULL : preview_tool,
                  .context = binding },
        .owner = owner,
        .description = json_object_get(description),
        .declared = declared,
    };
    return binding;
}

void drop_binding(struct binding **binding)
{
    json_object_put((*binding)->description);
    free(take(*binding));
}
