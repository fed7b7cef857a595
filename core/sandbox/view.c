#include "sandbox/view.h"

#include "base/file.h"

void view_add(struct view *view, const char *inside, const char *outside, bool writable,
              const char *plugin)
{
    append(view->grants, view->count) = (struct grant){
        .inside = path_absolute("/", inside),
        .outside = realpath(outside, NULL) ?: text_copy(outside),
        .writable = writable,
        .plugin = text_copy(plugin),
    };
}

void view_from_config(struct view *view, const struct config *config)
{
    view_add(view, config->workspace, config->workspace, true, NULL);
    json_each(mount, config_get(config, "sandbox", "mounts")) {
        const char *from = json_string(mount, "from");
        view_add(view, json_string(mount, "to") ?: from, from, json_flag(mount, "writable", false),
                 NULL);
    }
    json_each(entry, config->plugins) {
        json_each(path, json_get(entry, "read"))
            view_add(view, json_text(path), json_text(path), false, json_string(entry, "name"));
        json_each(path, json_get(entry, "write"))
            view_add(view, json_text(path), json_text(path), true, json_string(entry, "name"));
    }
}

bool grant_is_for(const struct grant *grant, const char *plugin)
{
    return !grant->plugin || text_is(grant->plugin, plugin);
}

const struct grant *view_find(const struct view *view, const char *plugin, const char *inside)
{
    const struct grant *best = NULL;
    for (size_t i = 0; i < view->count; i++) {
        const struct grant *grant = &view->grants[i];
        if (grant_is_for(grant, plugin) && path_within(inside, grant->inside) &&
            (!best || strlen(grant->inside) >= strlen(best->inside)))
            best = grant;
    }
    return best;
}

/* What lies around a workspace in /tmp is the user's, and no part of the sandbox's own /tmp. */
static bool shares_tmp_entry(const char *path, const char *workspace)
{
    if (!text_starts(workspace, "/tmp/"))
        return false;
    const char *end = strchrnul(workspace + strlen("/tmp/"), '/');
    scoped(memory) char *entry = text_format("%.*s", (int)(end - workspace), workspace);
    return path_within(path, entry);
}

bool view_shows(const struct view *view, const char *path)
{
    json_each(folder, view->visible)
        if (path_within(path, json_text(folder)) &&
            !(text_is(json_text(folder), "/tmp") && shares_tmp_entry(path, view->grants->inside)))
            return true;
    return false;
}

char *path_move(const char *path, const char *from, const char *to)
{
    scoped(memory) char *relative = text_format("./%s", path + strlen(from));
    return path_absolute(to, relative);
}

void drop_view(struct view *view)
{
    for (size_t i = 0; i < view->count; i++) {
        free(view->grants[i].inside);
        free(view->grants[i].outside);
        free(view->grants[i].plugin);
    }
    free(view->grants);
    json_object_put(view->visible);
    *view = (struct view){ 0 };
}
