#include "net/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>

#include "net/http.h"

struct libcurl curl;
static struct error outcome;

static int find_functions(struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    if (!library)
        return fail(err, "%s", dlerror());
#define FIND(name)                                    \
    if (!(curl.name = dlsym(library, "curl_" #name))) \
        return fail(err, "%s", dlerror());
    LIBCURL_FUNCTIONS(FIND)
    CURLcode status = curl.global_init(CURL_GLOBAL_DEFAULT);
    return status == CURLE_OK ? 0 : fail(err, "%s", curl.easy_strerror(status));
}

static void load_once(void)
{
    find_functions(&outcome);
}

int libcurl_load(struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (*outcome.text)
        return fail(err, "cannot load libcurl: %s; install libcurl4, 7.85 or later", outcome.text);
    return 0;
}

static void *load_early(void *)
{
    libcurl_load(&(struct error){ 0 }); /* the first request reports a failure */
    return NULL;
}

bool http_preload(pthread_t *thread)
{
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof others, &others) < 0)
        return false;
    /* A scheduler that packs short tasks would make the two threads take turns on one core. */
    CPU_CLR(sched_getcpu(), &others);
    pthread_attr_t elsewhere;
    pthread_attr_init(&elsewhere);
    pthread_attr_setaffinity_np(&elsewhere, sizeof others, &others);
    bool has_started =
        CPU_COUNT(&others) && pthread_create(thread, &elsewhere, load_early, NULL) == 0;
    pthread_attr_destroy(&elsewhere);
    return has_started;
}
