/* Reads from one web service, with a secret that no other plugin and no shell can see.
 *
 *     plugins:
 *       tracker:
 *         load: ./http.so
 *         settings: {url: "https://tracker.example.com/api"}
 *         env: [SERVICE_TOKEN]
 *         network: true
 */
#include <curl/curl.h>
#include <rein/plugin.h>

REIN_PLUGIN("http", "1.0");

static size_t pass_on(char *bytes, size_t size, size_t count, void *context)
{
    rein_call *call = context;
    call->write(call, REIN_STDOUT, bytes, size * count);
    return call->cancelled(call) ? 0 : size * count;
}

/* The path must start with a slash, or it could name another host to send the token to. */
REIN_TOOL(http_get, "network", "Fetch a path of the service.",
          REIN_STRING(path, "Such as /tickets/7.", "pattern"
                      : "^/", "maxLength" : 1000, "examples"
                      : ["/"]))
{
    const char *base = call->setting(call, "url"), *token = getenv("SERVICE_TOKEN");
    char url[8192];
    if (!base || !token)
        return rein_fail(
            call, "give this plugin's entry the setting `url` and the variable SERVICE_TOKEN");
    snprintf(url, sizeof url, "%s%s", base, path);

    CURL *curl = call->state = call->state ?: curl_easy_init(); /* keeps the connection */
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, pass_on);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    CURLcode result = curl_easy_perform(curl);
    return result == CURLE_OK ? 0 : rein_fail(call, "%s: %s", url, curl_easy_strerror(result));
}
