/* The log: one event a line, appended whole or not at all. */
#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/text.h"
#include "session/session.h"

enum { RECORD_LIMIT = 64 << 20, BLOCK_SIZE = 1 << 16 };

struct reading {
    const char *path;
    const struct listener *reader, *listener;
    size_t line, damaged, first_damaged;
    struct buffer rest; /* what follows the last newline */
};

static void drop_reading(struct reading *reading)
{
    drop_buffer(&reading->rest);
}

static json_object *parse_record(const char *line, size_t length)
{
    /* A power cut can leave zeros where a record was, with the next one straight after. */
    const char *zero = memrchr(line, 0, length), *start = zero ? zero + 1 : line;
    scoped(json) json_object *event = json_parse_object(start, length - (size_t)(start - line), &(struct error){ 0 });
    return json_string(event, "type") ? take(event) : NULL;
}

static int read_record(struct reading *reading, const char *line, size_t length, struct error *err)
{
    scoped(json) json_object *event = parse_record(line, length);
    reading->line++;
    if (length && (!event || memchr(line, 0, length))) {
        if (!reading->damaged++)
            reading->first_damaged = reading->line;
        event_emit(reading->reader, json_make("type", "damage", "line", reading->line));
    }
    int64_t version = event_is(event, "session") ? json_int(event, "version", 0) : 0;
    if (version > SESSION_FORMAT)
        return fail_usage(err, "%s is in format version %jd, and this rein reads up to version %d; "
                          "use a newer rein", reading->path, (intmax_t)version, SESSION_FORMAT);
    if (event)
        event_emit(reading->reader, take(event));
    return 0;
}

static int read_records(struct reading *reading, int fd, struct error *err)
{
    struct buffer *rest = &reading->rest;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(rest, BLOCK_SIZE), BLOCK_SIZE)));) {
        if (got < 0)
            return fail(err, "cannot read %s: %m", reading->path);
        const char *line = rest->bytes, *from = line + rest->length, *end = from + got;
        buffer_set_length(rest, rest->length + (size_t)got);
        for (const char *newline; (newline = memchr(from, '\n', (size_t)(end - from))); line = from = newline + 1)
            if (read_record(reading, line, (size_t)(newline - line), err) < 0)
                return -1;
        if (line > rest->bytes || rest->length > RECORD_LIMIT)
            buffer_consume(rest, line > rest->bytes ? (size_t)(line - rest->bytes) : rest->length - 1);
    }
    if (rest->length && read_record(reading, rest->bytes, rest->length, err) < 0)
        return -1;
    if (reading->damaged)
        event_notice(reading->listener, "%s:%zu: a damaged record is lost (%zu in all); every intact "
                     "one was read", reading->path, reading->first_damaged, reading->damaged);
    return 0;
}

int session_read(const char *folder, const struct listener *reader, const struct listener *listener,
                 struct error *err)
{
    scoped(memory) char *path = path_absolute(folder, "log.jsonl");
    scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    scoped(reading) struct reading reading = { path, reader, listener, .line = 0 };
    if (fd < 0)
        return errno == ENOENT ? 0 : fail(err, "cannot read %s: %m", path);
    return read_records(&reading, fd, err);
}

/* So that the next record starts a line. A torn one moves to a file of its own. */
static int mend_tail(struct session *session, const struct buffer *tail, struct error *err)
{
    scoped(json) json_object *whole = parse_record(tail->bytes, tail->length);
    scoped(memory) char *path = text_format("%s/torn-%jd", session->folder, (intmax_t)session->size);
    bool is_moved = !whole && file_replace(path, tail->bytes, tail->length, 0600, err) == 0 &&
                    ftruncate(session->log, session->size - (off_t)tail->length) == 0;
    if (!is_moved && fd_write_all(session->log, "\n", 1) < 0)
        return fail(err, "cannot write the log in %s: %m; free some space", session->folder);
    session->size = lseek(session->log, 0, SEEK_END);
    return 0;
}

int session_resume(struct session *session, const struct listener *reader,
                   const struct listener *listener, struct error *err)
{
    scoped(memory) char *path = path_absolute(session->folder, "log.jsonl");
    scoped(fd) int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(err, "cannot open %s: %m", path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        return fail(err, "the session `%s` is in use by another rein; wait for it, or choose another "
                    "with --session", session->id);
    scoped(reading) struct reading reading = { path, reader, listener, .line = 0 };
    if (read_records(&reading, fd, err) < 0)
        return -1;
    session->passing = false;
    session->log = take_fd(&fd);
    session->size = lseek(session->log, 0, SEEK_END);
    return reading.rest.length ? mend_tail(session, &reading.rest, err) : 0;
}

int session_append(struct session *session, json_object *event, struct error *err)
{
    scoped(buffer) struct buffer line = { 0 };
    json_write(&line, event);
    buffer_add_char(&line, '\n');
    if (line.length > RECORD_LIMIT)
        return fail(err, "a record of the log may have %d MiB; send less at once", RECORD_LIMIT >> 20);
    if (fd_write_all(session->log, line.bytes, line.length) < 0) {
        error_set(err, FAULT_FAILED, "cannot write %s/log.jsonl: %m; free some space, then resume with "
                  "--session %s", session->folder, session->id);
        if (ftruncate(session->log, session->size) < 0)
            return fail_within(err, "the last record is torn: ");
        return -1;
    }
    session->size += (off_t)line.length;
    session->unsynced = true;
    return 0;
}

int session_sync(struct session *session, struct error *err)
{
    if (session->unsynced && fdatasync(session->log) < 0)
        return fail(err, "cannot sync %s/log.jsonl: %m; check the disk", session->folder);
    session->unsynced = false;
    return 0;
}
