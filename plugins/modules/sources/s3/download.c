/* Objects are fetched in parts by a few threads, each part straight to its place in the file. */
#include <fcntl.h>
#include <sys/param.h>

#include "base/file.h"
#include "sources/s3/s3.h"

enum { PART_SIZE = 32 << 20, WORKER_COUNT = 4, PROGRESS_MS = 250 };

struct part {
    char *url, *path;
    const char *tag;
    int64_t offset, length, written;
    struct download *download;
    int fd; /* while it is fetched */
};

struct download {
    struct s3 *s3;
    struct part *parts;
    size_t count;
    int64_t total;
    _Atomic size_t next;
    _Atomic int64_t done;
    atomic_bool has_failed;
    struct error first_error;
};

static void drop_download(struct download *download)
{
    for (size_t i = 0; i < download->count; i++) {
        free(download->parts[i].url);
        free(download->parts[i].path);
    }
    free(download->parts);
}

static void restart(void *context)
{
    struct part *part = context;
    part->download->done -= part->written;
    part->written = 0;
    lseek(part->fd, part->offset, SEEK_SET);
}

static int receive(void *context, const char *bytes, size_t length, struct error *err)
{
    struct part *part = context;
    if (part->written + (int64_t)length > part->length)
        return fail(err, "%s: the store sent more than was asked for", part->download->s3->source);
    if (fd_write_all(part->fd, bytes, length) < 0)
        return fail(err, "cannot write %s: %m", part->path);
    part->written += (int64_t)length;
    part->download->done += (int64_t)length;
    return 0;
}

static int fetch_part(struct part *part, struct http *http, struct error *err)
{
    struct s3 *s3 = part->download->s3;
    scoped(fd) int fd = part->fd = open(part->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0)
        return fail(err, "cannot write %s: %m", part->path);
    scoped(memory) char *range = text_format("bytes=%jd-%jd", (intmax_t)part->offset,
                                             (intmax_t)(part->offset + part->length - 1));
    scoped(json) json_object *headers = json_make("range", range, "if-match", part->tag);
    struct http_request request = { part->url, headers, .receive = receive, .context = part };
    if (part->length && s3_get(s3, http, &request, restart, err) < 0)
        return -1;
    if (part->written != part->length)
        return fail(err, "%s: the store sent less than was asked for", s3->source);
    return 0;
}

static void *work(void *context)
{
    struct download *download = context;
    scoped(http) struct http http = { 0 };
    struct error err;
    for (size_t i; !download->has_failed && (i = download->next++) < download->count;)
        if (fetch_part(&download->parts[i], &http, &err) < 0 &&
            !atomic_exchange(&download->has_failed, true))
            download->first_error = err;
    return NULL;
}

static int plan(struct download *download, json_object *object, const char *to, struct error *err)
{
    const char *key = json_string(object, "key"), *name = json_string(object, "name");
    scoped(memory) char *path = text_format("%s%s%s", to, *name ? "/" : "", name),
                        *folder = path_parent(path);
    int64_t size = json_int(object, "size", 0);
    if (size < 0 || size > FETCH_SIZE_LIMIT)
        return fail_usage(err, "%s: %s is %s, over the limit of 5 GiB; mount the bucket instead",
                          download->s3->source, key, size_text(size).text);
    for (int64_t offset = 0; offset < size || !offset; offset += PART_SIZE)
        append(download->parts, download->count) =
            (struct part){ s3_object_url(download->s3, key), text_copy(path),
                           json_string(object, "tag"),       offset,
                           MIN(size - offset, PART_SIZE),    .download = download };
    download->total += size;
    return folder_make(folder, err);
}

static void await(struct download *download, pthread_t worker)
{
    int status;
    do {
        scoped(memory) char *text =
            text_format("fetching %s: %s of %s", download->s3->source,
                        size_text(download->done).text, size_text(download->total).text);
        event_emit(download->s3->listener, json_make("type", "progress", "text", text));
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long nanoseconds = until.tv_nsec + PROGRESS_MS * 1000000L;
        until =
            (struct timespec){ until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000 };
        status = pthread_timedjoin_np(worker, NULL, &until);
    } while (status == ETIMEDOUT);
}

static int fetch_all(struct download *download, struct error *err)
{
    pthread_t workers[WORKER_COUNT];
    size_t started = 0;
    while (started < WORKER_COUNT && pthread_create(&workers[started], NULL, work, download) == 0)
        started++;
    if (!started)
        return fail(err, "cannot start a thread to fetch %s", download->s3->source);
    while (started)
        await(download, workers[--started]);
    *err = download->first_error;
    return download->has_failed ? -1 : 0;
}

int s3_download(struct s3 *s3, json_object *objects, const char *to, struct error *err)
{
    /* Under another name until it is whole. */
    scoped(memory) char *folder = path_parent(to),
                        *partial = text_format("%s/.partial-%d", folder, gettid());
    scoped(download) struct download download = { .s3 = s3 };
    int status = folder_remove(partial, err);
    json_each(object, objects)
        status = status < 0 ? -1 : plan(&download, object, partial, err);
    if (status == 0 && fetch_all(&download, err) == 0 && folder_remove(to, err) == 0)
        return rename(partial, to) < 0 ? fail(err, "cannot write %s: %m", to) : 0;
    folder_remove(partial, &(struct error){ 0 });
    return -1;
}
