/* Loading a plugin and its libraries from the bytes that rein checked. */
#include <dlfcn.h>
#include <link.h>

#include "api/frame.h"
#include "base/file.h"
#include "sandbox/host/call.h"
#include "sandbox/host/confine.h"

static struct library {
    char *name;
    int fd;
    struct link_map *map;
} * libraries;
static size_t library_count;

static void *open_held(rein_call *call, int fd, int flags)
{
    if (fd < 0)
        return rein_fail(call, "cannot hold its code in memory"), NULL;
    /* By number, not "self", so that a debugger can read it too. */
    scoped(memory) char *path = text_format("/proc/%d/fd/%d", getpid(), fd);
    void *handle = dlopen(path, flags);
    if (handle)
        return handle;
    const char *cause = dlerror();
    if (text_starts(cause, path))
        cause += strlen(path) + strlen(": ");
    rein_format(
        call, REIN_ERROR, "%s; %s", cause,
        strstr(cause, "undefined symbol")
            ? "define it, or link the plugin with the library that does"
            : "install that library, or put it beside the plugin and link with -Wl,-rpath,'$ORIGIN'");
    return NULL;
}

void load_library(const struct frame *frame)
{
    size_t skipped = strlen(frame->bytes) + 1;
    append(libraries, library_count) =
        (struct library){ text_copy(frame->bytes),
                          .fd = memory_file("plugin", frame->bytes + skipped,
                                            frame->length - skipped) };
}

/* The dynamic linker first looks for what a file needs among the names of those it has loaded. So
 * for a while each library goes by the name that it was linked by, as it may have no soname. */
static void swap_name(struct library *library)
{
    char *other = library->map->l_name;
    library->map->l_name = library->name;
    library->name = other;
}

static void *open_all(rein_call *call, int fd)
{
    for (struct library *library = libraries; library < libraries + library_count; library++) {
        if (dlopen(library->name,
                   RTLD_LAZY | RTLD_NOLOAD)) /* such as libc: there can be only one */
            continue;
        void *handle = open_held(call, library->fd, RTLD_LAZY);
        if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &library->map) < 0)
            return NULL;
        swap_name(library);
    }
    void *handle = open_held(call, fd, RTLD_NOW);
    for (size_t i = 0; i < library_count; i++)
        if (libraries[i].map)
            swap_name(&libraries[i]);
    return handle;
}

const struct rein_plugin *load_plugin(rein_call *call, const struct frame *frame)
{
    static struct buffer code;
    buffer_add(&code, frame->bytes, frame->length);
    int fd = memory_file("plugin", code.bytes, code.length);
    confine_file_size();
    void *handle = open_all(call, fd);
    if (!handle)
        return NULL;
    const struct rein_plugin *plugin = dlsym(handle, "rein_plugin");
    if (!plugin || plugin->abi != REIN_ABI)
        return rein_fail(call, "it does not export `rein_plugin`; use REIN_PLUGIN once, and keep "
                               "that symbol in any version script"),
               NULL;
    crash_report_for(&code, plugin);
    return plugin;
}
