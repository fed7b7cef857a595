/* `sandbox.image`: a root folder as it is, or a tar or OCI image unpacked once into the cache. */
#pragma once
#include "sandbox/layout.h"

struct root_image {
    char *root;       /* NULL until it has been prepared */
    json_object *env; /* its own variables */
};

/* Does nothing a second time, or if `source` is NULL. */
int root_image_prepare(struct root_image *image, const char *source, const struct layout *layout,
                       struct error *err);
void drop_root_image(struct root_image *image);
