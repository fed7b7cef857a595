#include "sandbox/image.h"

#include <sys/file.h>

#include "base/digest.h"
#include "base/process.h"

enum { UNPACK_SECONDS = 3600, CONFIG_LIMIT = 1 << 20 };

/* With `out`, gives what it printed. */
#define run(layout, folder, out, err, ...) \
    run_list(layout, folder, out, (const char *[]){ __VA_ARGS__, NULL }, err)
static int run_list(const struct layout *layout, const char *folder, struct buffer *out,
                    const char **argv, struct error *err)
{
    const char *name = argv[0];
    scoped(memory) char *program = trusted_program(layout->view, name);
    if (!program)
        return fail(err, "%s is not on PATH; install the package of that name", name);
    argv[0] = program;
    scoped(process_result) struct process_result result = { 0 };
    struct process process = { .argv = argv, .folder = folder, .seconds = UNPACK_SECONDS };
    if (process_run(&process, &result, NULL, err) < 0)
        return -1;
    if (result.status)
        return fail(err, "%s failed: %s", name, buffer_text(&result.errors));
    if (out)
        buffer_add(out, buffer_text(&result.out), result.out.length);
    return 0;
}

static int unpack_oci(const struct layout *layout, const char *source, const char *folder,
                      struct error *err)
{
    scoped(buffer) struct buffer settings = { 0 };
    scoped(memory) char *layers = path_absolute(folder, "oci");
    scoped(memory) char *settings_path = path_absolute(folder, "image.json");
    if (run(layout, folder, NULL, err, "skopeo", "copy", "--quiet", "--", source, "oci:oci:it") <
            0 ||
        run(layout, folder, &settings, err, "skopeo", "inspect", "--config", "oci:oci:it") < 0 ||
        run(layout, folder, NULL, err, "umoci", "unpack", "--rootless", "--image", "oci:it",
            "bundle") < 0 ||
        file_replace(settings_path, settings.bytes, settings.length, 0600, err) < 0)
        return -1;
    return folder_remove(layers, err);
}

static int unpack_tar(const struct layout *layout, const char *source, const char *folder,
                      struct error *err)
{
    scoped(memory) char *root = path_absolute(folder, "bundle/rootfs");
    if (folder_make(root, err) < 0 ||
        run(layout, root, NULL, err, "tar", "--extract", "--no-same-owner", "--same-permissions",
            "--anchored", "--exclude=./dev/*", "--exclude=dev/*", "--file", source) < 0)
        return -1;

    /* What `docker save` or `skopeo copy` wrote holds layers, not a root. */
    bool is_docker = folder_has(root, "manifest.json");
    if (!is_docker && !folder_has(root, "oci-layout"))
        return 0;
    scoped(memory) char *archive =
        text_format("%s-archive:%s", is_docker ? "docker" : "oci", source);
    scoped(memory) char *bundle = path_parent(root);
    return folder_remove(bundle, err) < 0 ? -1 : unpack_oci(layout, archive, folder, err);
}

/* A file that has changed is another image; a registry's name is fetched only once. */
static char *cache_folder(const char *source)
{
    const char *colon = strchr(source, ':');
    scoped(memory) char *file = text_copy(*source == '/' || !colon ? source : colon + 1);
    if (*source != '/')
        file[strcspn(file, ":")] = '\0';
    struct stat status = { 0 };
    stat(file, &status);
    scoped(memory) char *identity =
        text_format("%s %lld %lld.%ld", source, (long long)status.st_size,
                    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    scoped(memory) char *name =
        text_format("images/%.32s", sha256_of(identity, strlen(identity)).hex);
    return place_cache(name);
}

static int unpack_once(const struct layout *layout, const char *source, const char *folder,
                       struct error *err)
{
    scoped(memory) char *images = path_parent(folder), *partial = text_format("%s.partial", folder);
    if (file_exists(folder) || folder_make(images, err) < 0)
        return file_exists(folder) ? 0 : -1;
    scoped(fd) int lock = open(images, O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    if (file_exists(folder))
        return 0;

    event_notice(layout->plan->listener, "unpacking the image %s, once", source);
    if (folder_remove(partial, err) < 0 || folder_make(partial, err) < 0 ||
        (*source == '/' ? unpack_tar : unpack_oci)(layout, source, partial, err) < 0)
        return -1;
    return rename(partial, folder) < 0 ? fail(err, "cannot make %s: %m", folder) : 0;
}

static json_object *read_environment(const char *folder)
{
    struct error err;
    scoped(memory) char *path = path_absolute(folder, "image.json");
    scoped(buffer) struct buffer text = { 0 };
    file_read(path, CONFIG_LIMIT, &text, &err); /* a tar has none */
    scoped(json) json_object *settings = json_parse_object(buffer_text(&text), text.length, &err);
    json_object *env = json_object_new_object();
    json_each(pair, json_dig(settings, "config", "Env")) {
        scoped(memory) char *name = text_copy(json_text(pair) ?: "");
        char *value = name;
        if (strsep(&value, "=") && value)
            json_set(env, name, value);
    }
    return env;
}

int root_image_prepare(struct root_image *image, const char *source, const struct layout *layout,
                       struct error *err)
{
    struct stat status;
    if (image->root || !source)
        return 0;
    if (*source == '/' && stat(source, &status) < 0)
        return fail_usage(err, "sandbox.image: cannot open %s: %m", source);
    if (*source == '/' && S_ISDIR(status.st_mode)) {
        image->root = text_copy(source);
        return 0;
    }
    scoped(memory) char *folder = cache_folder(source);
    if (unpack_once(layout, source, folder, err) < 0)
        return fail_within(err, "sandbox.image: cannot unpack %s: ", source);
    *image =
        (struct root_image){ path_absolute(folder, "bundle/rootfs"), read_environment(folder) };
    return 0;
}

void drop_root_image(struct root_image *image)
{
    free(image->root);
    drop_json(&image->env);
}
