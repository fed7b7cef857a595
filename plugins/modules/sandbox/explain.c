/* Telling people and models what the sandbox allows, and when it is what stopped them. */
#include "sandbox/confinement.h"
#include "sandbox/environment.h"

static bool mentions(const char *output, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strcasestr(output, *phrases))
            return true;
    return false;
}
#define mentions_any(output, ...) mentions(output, (const char *const[]){ __VA_ARGS__, NULL })

/* The first absolute path in a line about a missing file that this machine has and tools do not. */
static char *find_unseen_path(const struct layout *layout, const char *plugin, const char *output)
{
    scoped(memory) char *copy = text_copy(output);
    for (char *lines = copy, *line; (line = strsep(&lines, "\n"));) {
        if (!mentions_any(line, "No such file", "Directory nonexistent", "cannot open"))
            continue;
        for (char *word; (word = strsep(&line, " :'\"`,()"));) {
            scoped(memory) char *folder = *word == '/' ? path_parent(word) : NULL;
            if (folder && !view_find(layout->view, plugin, word) &&
                !paths_cover(&layout->system, word) && !path_within(word, "/proc") &&
                (file_exists(word) || (strchr(folder + 1, '/') && file_exists(folder))))
                return text_copy(word);
        }
    }
    return NULL;
}

static const char *explain_effects(unsigned effects, const char *output)
{
    if (!mentions_any(output, "Permission denied", "Operation not permitted"))
        return NULL;
    if (!(effects & (EFFECT_READ | EFFECT_WRITE)))
        return "The sandbox holds this plugin to its effects: to use files, programs or sockets, a "
               "tool must declare `read`, `write`, `exec` or `network`. The last also needs "
               "`network: true` in the plugin's entry.";
    if (!(effects & EFFECT_EXEC))
        return "The sandbox may have stopped this: a plugin has only its declared effects, and the "
               "`read`, `write` and `network` grants of its entry in the config.";
    return NULL;
}

static const char *explain_output(const struct setup *setup, bool network, const char *output)
{
    bool mounted = provides(setup, PROVIDES_MOUNTS);
    if (!network &&
        (mentions_any(output, "Network is unreachable", "Could not resolve", "name resolution",
                      "Name or service not known", "EAI_AGAIN", "ENETUNREACH",
                      "failure resolving") ||
         (!mounted && mentions_any(output, "socket") && mentions_any(output, "not permitted"))))
        return "The sandbox has no network. The user can grant it with `sandbox.network: true`.";
    if (!network && mentions_any(output, "Connection refused", "Failed to connect", "ECONNREFUSED"))
        return "The sandbox cannot reach servers outside it, even on localhost. The user can grant "
               "that with `sandbox.network: true`.";
    if (mentions_any(output, "Read-only file system", "Device or resource busy"))
        return "The sandbox keeps that path read-only. Outside the workspace, the user can grant it "
               "with `writable: true` in `sandbox.mounts`. Git's hooks and config, .rein/ and what "
               "the policy denies stay read-only.";
    if (!mounted && mentions_any(output, "Permission denied", "Operation not permitted"))
        return "The sandbox may have stopped this: commands can write only the workspace, $TMPDIR "
               "and $HOME, and have no sockets without `sandbox.network: true`. The user can grant "
               "a path with `read` or `write` in the plugin's entry.";
    if (mentions_any(output, "Cannot allocate memory", "MemoryError", "out of memory", "bad_alloc",
                     "cannot allocate"))
        return "The sandbox limits each process's memory. The user can raise `limits.memory_mb`.";
    if (mentions_any(output, "File size limit exceeded", "File too large"))
        return "The sandbox limits the size of a file. The user can raise `limits.file_mb`.";
    if (mentions_any(output, "No space left on device"))
        return "The sandbox limits /tmp and the home folder. The user can raise `limits.tmp_mb`.";
    if (mentions_any(output, "fork: retry", "Cannot fork", "can't start new thread"))
        return "The sandbox limits processes. The user can raise `limits.processes`.";
    if (setup->image.root && mentions_any(output, "cannot run "))
        return "The sandbox's image lacks that program. The user can add it to `sandbox.image`, or "
               "install it with `rein exec --network`.";
    return NULL;
}

char *explain_failed_call(const struct environment *environment, const struct host_needs *needs,
                          const char *output)
{
    const struct setup *setup = &environment->setup;
    if (!environment->has_started || !provides(setup, PROVIDES_CONFINEMENT))
        return NULL;
    bool network = confinement_has_network(setup->plan->config, needs->grants);
    const char *known =
        explain_effects(needs->grants->effects, output) ?: explain_output(setup, network, output);
    if (known || !provides(setup, PROVIDES_MOUNTS))
        return text_copy(known);
    scoped(memory) char *path = find_unseen_path(&setup->layout, needs->plugin, output);
    return path ? text_format("The sandbox does not show %s. The user can grant it with "
                              "`sandbox.mounts`.",
                              path)
                : NULL;
}

static void add_list(struct buffer *text, const char *before, const struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(text, "%s%s", i ? ", " : before, list->items[i]);
}

json_object *explain_grants(const struct config *config, const struct host_needs *needs)
{
    bool reads = needs->grants->effects & (EFFECT_READ | EFFECT_WRITE);
    scoped(buffer) struct buffer read = { 0 }, write = { 0 }, env = { 0 };
    buffer_add_text(&read, reads ? "the system and the workspace" : "the system only");
    add_list(&read, "; ", &needs->grants->read);
    buffer_add_text(&write,
                    needs->grants->effects & EFFECT_WRITE ? "the workspace" : "not the workspace");
    add_list(&write, "; ", &needs->grants->write);
    add_list(&env, "", &needs->grants->env);
    const char *network = confinement_has_network(config, needs->grants) ? "yes"
                          : needs->grants->effects & EFFECT_NETWORK
                              ? "no, until its entry says `network: true`"
                              : "no";
    return json_make("reads", read.bytes, "writes", write.bytes, "programs",
                     needs->grants->effects & EFFECT_EXEC ? "yes" : "no", "network", network,
                     "secrets", env.bytes ?: "none");
}
