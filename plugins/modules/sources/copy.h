/* Local files and folders as inputs. */
#pragma once
#include "api/event.h"
#include "base/cancel.h"

#define FETCH_SIZE_LIMIT (5LL << 30) /* of one file */
enum { FETCH_FILE_LIMIT = 100000 };  /* in one folder or prefix */

/* Copy a file, or a folder with all in it, to the path `to`. What cannot be copied from within a
 * folder, such as a link that leads out of it, is left out with a notice. */
int copy_input(const char *from, const char *to, const struct listener *listener,
               const struct cancel *cancel, struct error *err);

/* A string that changes with the name or the bytes of any file that copy_input would copy. */
json_object *digest_input(const char *path, const struct cancel *cancel, struct error *err);
