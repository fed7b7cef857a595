/* The steps of a change to a file: find the place, splice, store and show. */
#pragma once
#include "text.h"

/* The one place in the file that holds the text, with either kind of line ending. With none or
 * several, the call fails and is told the nearest lines. A `line` other than 0 chooses among them.
 */
int match_once(rein_call *call, const char *path, struct span file, const char *text, int64_t line,
               struct span *match);

bool match_exists(struct span file, struct span text);

/* The one place whose lines differ from `old` only in blanks at their ends, and in one shift of
 * their indentation; else one with no bytes. Sets `fitted`, which is owned, to `new` so shifted. */
struct span match_loosely(struct span file, struct span old, struct span new, struct span *fitted);

/* The next exact place from `from` on that is not part of a longer word, or one with no bytes.
 * Those that are add to `within_words`. */
struct span match_next_whole(struct span file, const char *from, struct span text,
                             size_t *within_words);

/* Each gives the new text, owned, with the line endings that the file has. `text` takes the place
 * of `match`, which is a part of the file, or of all but the byte order mark. */
struct span splice_piece(struct span file, struct span match, struct span text);
struct span splice_whole(struct span file, struct span text);

struct places {
    size_t replaced, within_words;
};

/* Likewise for each place that match_next_whole finds. Stops once the text is past EDIT_LIMIT. */
struct span splice_all(struct span file, struct span old, struct span text, struct places *places);

/* A file as it was found. `content.bytes` is NULL if there was none. */
struct stored {
    struct span content;
    uint64_t stamp;
};

/* Give the file new content and keep the rest of it: links, owner, mode and attributes. A failure
 * leaves the old content, or what another program has saved since. A new file gets its folders. */
int store(rein_call *call, const char *path, struct stored before, struct span after);

#define CUT_SHORT "A change to %s was cut short, so it may be half done. The old content is in %s."

/* The copy of the old content that a power cut or SIGKILL left of a change in place, or NULL. */
char *store_find_backup(const char *path);

/* Add a unified diff to the call's result. `before.bytes` is NULL for a new file. */
void diff_show(rein_call *call, const char *path, struct span before, struct span after);
