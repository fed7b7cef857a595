#include "sources/drivers.h"

#include "api/places.h"
#include "base/digest.h"
#include "net/http.h"

/* The first whose prefix fits a source gets it. */
const struct source_driver *const source_drivers[] = { &s3_source, &local_source, &git_source,
                                                       NULL };

char *cache_path(const char *identity)
{
    scoped(memory) char *name =
        text_format("shared/%.32s", sha256_of(identity, strlen(identity)).hex);
    return place_cache(name);
}

char *not_shared(const struct fetch *fetch, struct error *err)
{
    scoped(memory) char *shown = url_show(fetch->source);
    error_prefix(err, "%s is not shared: ", shown);
    return NULL;
}
