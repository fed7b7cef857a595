/* A stream gives the same events however it is split, and every API's decoder takes them. */
#include "fuzz.h"
#include "models/api.h"

extern const struct api chat_api, responses_api, messages_api, converse_api;
static const struct api *const apis[] = { &chat_api, &responses_api, &messages_api, &converse_api };

struct heard {
    struct buffer all;
    struct reply replies[countof(apis)];
};

static int hear(void *context, const char *name, const char *, const char *text, size_t length,
                struct error *err)
{
    struct heard *heard = context;
    scoped(json) json_object *data = json_parse_object(text, length, err);
    buffer_add_text(&heard->all, name);
    buffer_add(&heard->all, text, length);
    for (size_t i = 0; data && i < countof(apis); i++)
        apis[i]->decode(&heard->replies[i], name, data);
    return 0;
}

static struct buffer read_in_pieces(const char *bytes, size_t length, size_t piece)
{
    struct heard heard = { 0 };
    scoped(stream) struct stream stream = { .on_event = hear, .context = &heard };
    for (size_t at = 0; at < length; at += piece)
        sse_feed(&stream, bytes + at, length - at < piece ? length - at : piece,
                 &(struct error){ 0 });
    for (size_t i = 0; i < countof(apis); i++) {
        if (apis[i]->finish)
            apis[i]->finish(&heard.replies[i]);
        json_object_put(reply_to_event(&heard.replies[i], NULL));
        drop_reply(&heard.replies[i]);
    }
    return heard.all;
}

static void fuzz(char *bytes, size_t length)
{
    scoped(buffer) struct buffer whole = read_in_pieces(bytes, length, length),
                                 split = read_in_pieces(bytes, length, 3);
    require(whole.length == split.length &&
            memcmp(buffer_text(&whole), buffer_text(&split), whole.length) == 0);
}
