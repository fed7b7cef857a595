/* libcurl, loaded on demand: with its thirty libraries it is most of a start, and most commands
 * never need it. [any thread] */
#pragma once
#include <curl/curl.h>

#include "base/error.h"

// clang-format off
#define LIBCURL_FUNCTIONS(X)                                                                   \
    X(global_init) X(getdate) X(slist_append) X(slist_free_all) X(easy_init) X(easy_cleanup)   \
    X(easy_reset) X(easy_setopt) X(easy_getinfo) X(easy_header) X(easy_strerror) X(multi_init) \
    X(multi_cleanup) X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll) \
    X(multi_info_read)
// clang-format on

/* Each member is the function curl_MEMBER. Set once, by a libcurl_load that succeeds. */
extern struct libcurl {
#define LIBCURL_MEMBER(name) typeof(curl_##name) *name;
    LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
} curl;

int libcurl_load(struct error *err);
