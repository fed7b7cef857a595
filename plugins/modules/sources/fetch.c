#include "api/source.h"

#include "base/file.h"
#include "base/text.h"
#include "sources/copy.h"
#include "sources/s3.h"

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

static int fetch_input(const struct config *config, const char *source, const char *to,
                       const struct listener *listener, struct cancel *cancel, struct error *err)
{
    if (!text_starts(source, S3_SCHEME))
        return copy_input(source, to, listener, cancel, err);
    scoped(s3) struct s3 s3;
    scoped(json) json_object *objects =
        s3_open(&s3, config, source, listener, cancel, err) < 0 ? NULL : s3_find(&s3, err);
    return objects ? s3_download(&s3, objects, to, err) : -1;
}

int fetch_inputs(const struct config *config, json_object *sources, const char *folder,
                 const struct listener *listener, struct cancel *cancel, struct error *err)
{
    scoped(json) json_object *named = name_inputs(sources, err);
    if (!named || folder_make(folder, err) < 0)
        return -1;
    json_each_member(name, source, named) {
        scoped(memory) char *target = text_format("%s/%s", folder, name);
        if (fetch_input(config, json_text(source), target, listener, cancel, err) < 0)
            return -1;
    }
    return 0;
}

static json_object *identify(const struct config *config, const char *source, struct cancel *cancel,
                             struct error *err)
{
    if (!text_starts(source, S3_SCHEME))
        return digest_input(source, cancel, err);
    scoped(s3) struct s3 s3;
    return s3_open(&s3, config, source, NULL, cancel, err) < 0 ? NULL : s3_find(&s3, err);
}

json_object *inputs_identify(const struct config *config, json_object *sources,
                             struct cancel *cancel, struct error *err)
{
    scoped(json) json_object *named = name_inputs(sources, err);
    json_each_member(name, source, named) {
        json_object *identity = identify(config, json_text(source), cancel, err);
        if (!identity)
            return NULL;
        json_set(named, name, identity);
    }
    return take(named);
}
