#include "api/places.h"

#include <limits.h>

#include "base/file.h"

enum { SCHEMA_SIZE_LIMIT = 1 << 20 };

char *place_installed(const char *path)
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        program[0] = '/';
    /* rein is in bin/; every other program is two folders down, as in libexec/rein/. */
    scoped(memory) char *folder = path_parent(program);
    scoped(memory) char *root = path_absolute(folder, text_ends(folder, "/bin") ? ".." : "../..");
    return path_absolute(root, path);
}

static char *place_xdg(const char *variable, const char *usual, const char *path)
{
    const char *chosen = getenv(variable);
    scoped(memory) char *folder = text_format("%s/rein", chosen && *chosen == '/' ? chosen : usual);
    scoped(memory) char *absolute = path_absolute(home_folder(), folder);
    return path_absolute(absolute, path);
}

char *place_config(const char *path)
{
    return place_xdg("XDG_CONFIG_HOME", ".config", path);
}

char *place_state(const char *path)
{
    return place_xdg("XDG_STATE_HOME", ".local/state", path);
}

char *place_cache(const char *path)
{
    return place_xdg("XDG_CACHE_HOME", ".cache", path);
}

json_object *shipped_schema(const char *name, struct error *err)
{
    scoped(memory) char *relative = text_format("share/rein/%s", name);
    scoped(memory) char *path = place_installed(relative);
    scoped(buffer) struct buffer text = { 0 };
    json_object *schema = NULL;
    if (file_read(path, SCHEMA_SIZE_LIMIT, &text, err) < 0 ||
        !(schema = json_parse_object(text.bytes, text.length, err)))
        fail_usage(err, "%s; rein's own %s is needed, so install rein again", err->text, name);
    return schema;
}
