/* Text is sorted into the same reasoning and answer however it is split. */
#include "fuzz.h"
#include "models/think.h"

static struct buffer sort_in_pieces(const char *text, size_t size)
{
    struct think think = { 0 };
    struct buffer reasoning = { 0 };
    scoped(buffer) struct buffer answer = { 0 };
    for (; *text; text += strnlen(text, size)) {
        scoped(memory) char *piece = strndup(text, size);
        think_feed(&think, piece, &reasoning, &answer);
    }
    think_feed(&think, NULL, &reasoning, &answer);
    require(!think.held.length);
    drop_buffer(&think.held);
    think_settle(&reasoning, &answer);
    buffer_printf(&reasoning, "|%s", buffer_text(&answer));
    return reasoning;
}

static void fuzz(char *bytes, size_t length)
{
    scoped(buffer) struct buffer whole = sort_in_pieces(bytes, length),
                                 split = sort_in_pieces(bytes, 1);
    require(strcmp(whole.bytes, split.bytes) == 0);
}
