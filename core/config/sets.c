/* From the names of sets, plugins and files to plugin entries. */
#include <glob.h>

#include "api/config.h"
#include "base/file.h"
#include "schema/pointer.h"

struct selection {
    const struct config *config;
    json_object *entries;
    json_object *sets_seen, *plugins_seen;
};

bool names_plugin_file(const char *name)
{
    return strchr(name, '/') || text_ends(name, ".so");
}

char *plugin_file(const char *load)
{
    scoped(memory) char *installed = text_format("lib/rein/plugins/%s.so", load);
    return names_plugin_file(load) ? text_copy(load) : place_installed(installed);
}

static bool is_installed(const struct config *config, const char *name)
{
    scoped(memory) char *path = plugin_file(name);
    return text_is(name, config->modules->built_in->name) || file_exists(path);
}

static int refuse_name(const struct config *config, const char *name, struct error *err)
{
    scoped(json) json_object *known = json_make(config->modules->built_in->name, true);
    json_update(known, json_get(config->written, "sets"));
    json_update(known, json_get(config->written, "plugins"));
    scoped(memory) char *pattern = plugin_file("*");
    glob_t found = { 0 };
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        *strrchr(found.gl_pathv[i], '.') = '\0';
        json_set(known, strrchr(found.gl_pathv[i], '/') + 1, true);
    }
    globfree(&found);

    struct guess guess = { .word = name };
    scoped(buffer) struct buffer all = { 0 };
    json_each_member(candidate, unused, known) {
        guess_offer(&guess, candidate);
        buffer_printf(&all, "%s, ", candidate);
    }
    if (guess.best)
        return fail_usage(err, "no set or plugin \"%s\"; did you mean \"%s\"?", name, guess.best);
    return fail_usage(err, "no set or plugin \"%s\"; name one of %sor a file such as ./%s.so", name,
                      all.bytes, name);
}

static int select_name(struct selection *selection, const char *name, struct error *err);

static int select_set(struct selection *selection, const char *name, json_object *members,
                      struct error *err)
{
    json_set(selection->sets_seen, name, true);
    json_each(member, members) {
        bool is_set = json_dig(selection->config->written, "sets", json_text(member)) != NULL;
        if (select_name(selection, json_text(member), err) == 0)
            continue;
        if (is_set) /* which has named the place */
            return -1;
        scoped(buffer) struct buffer pointer = { 0 };
        buffer_add_text(&pointer, "/sets");
        pointer_add(&pointer, name);
        buffer_printf(&pointer, "/%zu", member_index);
        return config_blame(selection->config, pointer.bytes, err);
    }
    return 0;
}

static int select_name(struct selection *selection, const char *name, struct error *err)
{
    json_object *members = json_dig(selection->config->written, "sets", name);
    if (members && !json_has(selection->sets_seen, name))
        return select_set(selection, name, members, err);
    if (json_has(selection->plugins_seen, name))
        return 0;

    /* A set may hold a plugin of its own name. */
    json_object *written = json_dig(selection->config->written, "plugins", name);
    bool is_file = !written && names_plugin_file(name);
    if (!written && !is_file && !is_installed(selection->config, name))
        return members ? 0 : refuse_name(selection->config, name, err);
    json_object *entry = json_copy(written) ?: json_object_new_object();
    if (!is_file)
        json_set(entry, "name", name);
    if (!json_has(entry, "load"))
        json_set(entry, "load", json_object_new_string(name));
    json_push(selection->entries, entry);
    json_set(selection->plugins_seen, name, true);
    return 0;
}

json_object *config_select(const struct config *config, json_object *names, struct error *err)
{
    scoped(json) json_object *entries = json_object_new_array();
    scoped(json) json_object *sets = json_object_new_object(), *plugins = json_object_new_object();
    struct selection selection = { config, entries, sets, plugins };
    json_each(name, names)
        if (select_name(&selection, json_text(name), err) < 0)
            return NULL;
    return take(entries);
}
