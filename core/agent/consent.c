#include "api/consent.h"

#include <ctype.h>
#include <strings.h>

static const struct {
    const char *word;
    struct answer answer;
} consents[] = {
    { "y", { .kind = ANSWER_YES } },
    { "yes", { .kind = ANSWER_YES } },
    { "a", { .kind = ANSWER_ALWAYS } },
    { "always", { .kind = ANSWER_ALWAYS } },
};

struct answer consent_read(const struct buffer *said)
{
    const char *start = buffer_text(said), *end = start + said->length;
    while (isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    size_t length = end - start;
    for (size_t i = 0; i < countof(consents); i++)
        if (length == strlen(consents[i].word) && strncasecmp(start, consents[i].word, length) == 0)
            return consents[i].answer;
    return (struct answer){ .kind = ANSWER_NO };
}
