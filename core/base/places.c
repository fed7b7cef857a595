#include "base/places.h"

#include <limits.h>
#include <pwd.h>

#include "base/file.h"
#include "base/text.h"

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

const char *place_home(void)
{
    const char *home = getenv("HOME");
    if (home && *home == '/')
        return home;
    struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : "/";
}

static char *place_xdg(const char *variable, const char *usual, const char *path)
{
    const char *chosen = getenv(variable);
    scoped(memory) char *folder = text_format("%s/rein", chosen && *chosen == '/' ? chosen : usual);
    scoped(memory) char *absolute = path_absolute(place_home(), folder);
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
