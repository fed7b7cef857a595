#include "fetch/fetch.h"

#include "base/file.h"
#include "fetch/copy.h"

/* The last part of a path or URL, which is the input's name. */
static char *input_name(const char *source)
{
    scoped(memory) char *here = get_current_dir_name();
    scoped(memory) char *path = path_absolute(here ?: "/", source);
    return text_copy(strrchr(path, '/') + 1);
}

/* Each input's name to its source. */
static json_object *name_inputs(json_object *sources, struct error *err)
{
    scoped(json) json_object *named = json_object_new_object();
    json_each(item, sources) {
        const char *source = json_text(item) ?: "";
        scoped(memory) char *name = input_name(source);
        const char *other = json_string(named, name);
        if (!*source || !*name)
            return fail_usage(err, "\"%s\" names no input file or folder", source), NULL;
        if (other && !text_is(other, source))
            return fail_usage(err, "%s and %s would both be the input %s; give their folders",
                              other, source, name),
                   NULL;
        json_set(named, name, source);
    }
    return take(named);
}

int fetch_inputs(const struct config *config, json_object *sources, const char *folder,
                 const struct listener *listener, struct cancel *cancel, struct error *err)
{
    (void)config;
    scoped(json) json_object *named = name_inputs(sources, err);
    if (!named || folder_make(folder, err) < 0)
        return -1;
    json_each_member(name, source, named) {
        scoped(memory) char *target = text_format("%s/%s", folder, name);
        if (copy_input(json_text(source), target, listener, cancel, err) < 0)
            return -1;
    }
    return 0;
}

json_object *fetch_shared(const struct config *config, json_object *sources,
                          const struct listener *listener, struct cancel *cancel, struct error *err)
{
    (void)config, (void)listener, (void)cancel, (void)err;
    json_object *folders = json_object_new_array();
    json_each(source, sources) {
        scoped(memory) char *folder = realpath(json_text(source), NULL);
        if (folder && !json_contains(folders, folder))
            json_push(folders, folder);
    }
    return folders;
}
