/* Putting a session together: its policy, plugins, sandbox and tools. */
#include "agent/result.h"
#include "api/source.h"
#include "api/trust.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

static int check_unique(const struct tools *tools, const struct tool *tool, struct error *err)
{
    const struct tool *other = tools_find(tools, tool->name);
    if (other && other != tool)
        return fail_usage(err,
                          "the plugins `%s` and `%s` both have a tool `%s`; load one of them, or "
                          "rename the tool",
                          other->plugin, tool->plugin, tool->name);
    return 0;
}

static int list_tools(struct agent *agent, struct error *err)
{
    const struct tools *sources[] = { registry_tools(agent->registry), &agent->added };
    agent->tools.count = agent->offered.count = 0;
    for (size_t i = 0; i < countof(sources); i++)
        for (size_t j = 0; j < sources[i]->count; j++)
            append(agent->tools.items, agent->tools.count) = sources[i]->items[j];
    for (size_t i = 0; i < agent->tools.count; i++) {
        const struct tool *tool = agent->tools.items[i];
        if (check_unique(&agent->tools, tool, err) < 0)
            return -1;
        if (policy_offers(agent->policy, tool))
            append(agent->offered.items, agent->offered.count) = tool;
    }
    return 0;
}

static struct registry *load_admitted(struct agent *agent, struct error *err)
{
    scoped(registry) struct registry *registry = registry_load(agent->config, agent->shares, err);
    const struct plugin *plugin;
    for (size_t i = 0; registry && (plugin = registry_plugin(registry, i)); i++)
        if (policy_admit_plugin(agent->policy, agent->config, plugin, err) < 0)
            return NULL;
    return take(registry);
}

static void share_workspace_skills(const struct agent *agent, json_object *folders)
{
    const char *workspace = agent->config->workspace;
    enum trust trust = trust_of(workspace, TRUST_SKILLS);
    if (trust == TRUST_MISSING)
        event_notice(&agent->front.listener,
                     "this workspace's skills are left out until `rein trust`");
    for (size_t i = 0; trust == TRUST_HOLDS && i < countof(workspace_skill_folders); i++) {
        scoped(memory) char *path = path_absolute(workspace, workspace_skill_folders[i]);
        scoped(memory) char *folder = realpath(path, NULL);
        if (folder && path_within(folder, workspace)) {
            json_push_texts(folders, folder);
            json_push_texts(agent->protected, folder);
        }
    }
}

static int prepare_entry(struct agent *agent, const struct plugin_entry *entry, struct error *err)
{
    struct strings *shared = &agent->shares[entry - agent->config->plugins];
    if (text_is(entry->load, agent->config->modules->built_in_name) && !agent->built_in) {
        agent->built_in = built_in_open(agent);
        built_in_list(agent->built_in, &agent->added);
        struct plugin plugin = { (char *)entry->name, NULL, entry, shared,
                                 .grants = entry->grants };
        plugin.grants.effects = 0;
        return policy_admit_plugin(agent->policy, agent->config, &plugin, err);
    }
    scoped(json) json_object *sources = strings_to_json(&entry->share);
    scoped(json) json_object *folders =
        fetch_shared(agent->config, sources, &agent->front.listener, agent->cancel, err);
    if (folders && entry->workspace_skills)
        share_workspace_skills(agent, folders);
    *shared = strings_from_json(folders);
    json_each(folder, folders)
        json_push(agent->shared, json_object_get(folder));
    return folders ? 0 : -1;
}

static int open_sandbox(struct agent *agent, const char *const *debugger, struct error *err)
{
    const struct plugin *plugin;
    for (size_t i = 0; (plugin = registry_plugin(agent->registry, i)); i++)
        json_push_texts(agent->protected, plugin->path);
    for (size_t i = 0; i < agent->config->layer_count; i++) {
        scoped(memory) char *path = realpath(agent->config->layers[i].path, NULL);
        json_push_texts(agent->protected, path);
    }
    struct sandbox_plan plan = { .config = agent->config,
                                 .folder = agent->session->folder,
                                 .shared = agent->shared,
                                 .protected = agent->protected,
                                 .passing = agent->session->passing && !agent->converses,
                                 .debugger = debugger,
                                 .listener = &agent->front.listener };
    policy_shape_sandbox(agent->policy, &plan);
    return (agent->sandbox = sandbox_open(&plan, err)) ? 0 : -1;
}

struct agent *agent_open(const struct config *config, const struct agent_options *options,
                         struct error *err)
{
    scoped(agent) struct agent *agent = allocate(sizeof *agent);
    *agent = (struct agent){ .config = config,
                             .front = options->front,
                             .cancel = options->cancel,
                             .yes = options->yes,
                             .converses = options->converses,
                             .shares = allocate((config->plugin_count + 1) * sizeof *agent->shares),
                             .shared = json_object_new_array(),
                             .protected = json_object_new_array() };
    /* Before a plugin is started in the sandbox that the session's writer is using. */
    if (options->converses && options->session && session_check_free(options->session, err) < 0)
        return NULL;
    if (!(agent->policy = policy_load(config, err)) ||
        !(agent->session = session_open(options->session, err)))
        return NULL;
    each_entry(entry, config)
        if (prepare_entry(agent, entry, err) < 0)
            return NULL;
    if (!(agent->registry = load_admitted(agent, err)) ||
        open_sandbox(agent, options->debugger, err) < 0)
        return NULL;
    if (options->without_tools)
        return take(agent);
    if (registry_attach(agent->registry, agent->sandbox, &agent->front.listener, agent->cancel,
                        err) < 0 ||
        list_tools(agent, err) < 0)
        return NULL;
    if (!options->unverified &&
        policy_verify(agent->policy, sandbox_view(agent->sandbox), &agent->tools, err) < 0)
        return NULL;
    return take(agent);
}

void drop_agent(struct agent **owner)
{
    struct agent *agent = take(*owner);
    if (!agent)
        return;
    if (agent->main)
        drop_thread(agent->main);
    free(agent->main);
    drop_built_in(&agent->built_in);
    drop_registry(&agent->registry);
    drop_sandbox(&agent->sandbox);
    drop_policy(&agent->policy);
    drop_session(&agent->session);
    for (size_t i = 0; i < agent->config->plugin_count; i++)
        drop_strings(&agent->shares[i]);
    free(agent->shares);
    json_object_put(agent->shared);
    json_object_put(agent->protected);
    free(agent->tools.items);
    free(agent->offered.items);
    free(agent->added.items);
    free(agent);
}

int agent_add_tool(struct agent *agent, const struct tool *tool, struct error *err)
{
    if (check_unique(&agent->tools, tool, err) < 0)
        return -1;
    append(agent->added.items, agent->added.count) = tool;
    return list_tools(agent, err);
}

int agent_reload(struct agent *agent, struct error *err)
{
    scoped(registry) struct registry *fresh = load_admitted(agent, err);
    if (!fresh ||
        registry_attach(fresh, agent->sandbox, &agent->front.listener, agent->cancel, err) < 0)
        return -1;
    struct registry *old = agent->registry;
    agent->registry = take(fresh);
    int status = list_tools(agent, err);
    if (status == 0) {
        fresh = old;
    } else {
        fresh = agent->registry;
        agent->registry = old;
        list_tools(agent, &(struct error){ 0 });
    }
    if (agent->main)
        free(thread_offer(agent->main, &agent->offered, NULL));
    return status;
}

json_object *agent_call(struct agent *agent, const char *tool, const char *arguments,
                        enum fault *fault)
{
    scoped(thread) struct thread thread;
    thread_start(&thread, agent, NULL);
    scoped(memory) char *random = random_hex(6), *id = text_format("call_%s", random);
    scoped(json) json_object *call = json_make("id", id, "name", tool, "arguments", arguments);
    struct turn turn = { .may_have_changed = true };
    struct error err;
    agent->turn = &turn;
    json_object *result = dispatch(&thread, call, fault, &err);
    agent->turn = NULL;
    if (!result || (*fault && cancel_check(agent->cancel, &err) < 0))
        *fault = err.fault;
    return result ?: json_make("ok", (bool)false, "error", err.text);
}

int agent_exec(struct agent *agent, const struct exec_request *request, struct error *err)
{
    struct grants grants = { EFFECT_READ | EFFECT_WRITE | EFFECT_EXEC,
                             .network = request->network };
    if (policy_admit_exec(agent->policy, agent->config, &grants, err) < 0)
        return -1;
    return sandbox_exec(agent->sandbox, request, agent->cancel, err);
}

int agent_add_inputs(struct agent *agent, json_object *sources, struct error *err)
{
    scoped(memory) char *folder = path_absolute(agent->session->folder, "input");
    if (!json_count(sources))
        return 0;
    return fetch_inputs(agent->config, sources, folder, &agent->front.listener, agent->cancel, err);
}

json_object *agent_command(struct agent *agent, const char *command, double seconds)
{
    scoped(thread) struct thread thread;
    thread_start(&thread, agent, NULL);
    return result_of_command(&thread, command, seconds);
}
