#include "api/frame.h"

#include <sys/socket.h>

int frame_send(int stream, int type, const void *bytes, size_t length)
{
    char header[FRAME_HEADER] = { [4] = (char)type };
    memcpy(header, &(uint32_t){ length }, 4);
    struct iovec parts[] = { { header, sizeof header }, { (void *)bytes, length } };
    while (parts[0].iov_len + parts[1].iov_len) {
        struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(stream, &message, MSG_NOSIGNAL));
        if (sent < 0)
            return -1;
        for (struct iovec *part = parts; part < parts + 2 && sent; part++) {
            size_t used = (size_t)sent < part->iov_len ? (size_t)sent : part->iov_len;
            *part = (struct iovec){ (char *)part->iov_base + used, part->iov_len - used };
            sent -= (ssize_t)used;
        }
    }
    return 0;
}

int frame_send_json(int stream, int type, json_object *value)
{
    scoped(json) json_object *taken = value;
    const char *text = json_dump(taken);
    return frame_send(stream, type, text, strlen(text));
}

size_t frame_parse(const char *bytes, size_t length, struct frame *frame)
{
    *frame = (struct frame){ 0 };
    if (length < FRAME_HEADER)
        return 0;
    uint32_t size;
    memcpy(&size, bytes, sizeof size);
    *frame = (struct frame){ bytes[4], bytes + FRAME_HEADER, size };
    return length - FRAME_HEADER < size ? 0 : FRAME_HEADER + frame->length;
}

bool frame_receive(int stream, struct buffer *storage, struct frame *frame)
{
    buffer_set_length(storage, 0);
    while (!frame_parse(storage->bytes, storage->length, frame)) {
        size_t missing = FRAME_HEADER + frame->length - storage->length;
        if (frame->length > FRAME_LIMIT)
            return false;
        ssize_t got = TEMP_FAILURE_RETRY(read(stream, buffer_reserve(storage, missing), missing));
        if (got <= 0)
            return false;
        buffer_set_length(storage, storage->length + got);
    }
    return true;
}
