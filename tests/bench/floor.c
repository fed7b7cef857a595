/* The least that an agent loop on libcurl can do: no policy, sandbox, log, limit or check.
 * Usage: bench_floor URL */
#include <curl/curl.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static json_object *at(json_object *root, const char *pointer)
{
    json_object *found = NULL;
    json_pointer_get(root, pointer, &found);
    return found;
}

static FILE *start(const char *command)
{
    int ends[2];
    if (pipe(ends) < 0)
        exit(1);
    if (fork() == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execlp("bash", "bash", "-c", command, NULL);
        _exit(127);
    }
    close(ends[1]);
    return fdopen(ends[0], "r");
}

static json_object *answer(json_object *call)
{
    static char output[1 << 16];
    json_object *arguments =
        json_tokener_parse(json_object_get_string(at(call, "/function/arguments")));
    const char *path = json_object_get_string(at(arguments, "/path"));
    FILE *source =
        path ? fopen(path, "r") : start(json_object_get_string(at(arguments, "/command")));
    size_t length = fread(output, 1, sizeof output, source);
    fclose(source);
    wait(NULL);
    json_object_put(arguments);
    json_object *message = json_tokener_parse("{\"role\":\"tool\"}");
    json_object_object_add(message, "tool_call_id", json_object_get(at(call, "/id")));
    json_object_object_add(message, "content", json_object_new_string_len(output, (int)length));
    return message;
}

int main(int, char **argv)
{
    json_object *request = json_tokener_parse(
        "{\"stream\":true,\"messages\":[{\"role\":\"user\",\"content\":\"go\"}]}");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, argv[1]);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, curl_slist_append(NULL, "Expect:"));
    for (;;) {
        char *stream;
        size_t length;
        FILE *received = open_memstream(&stream, &length);
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, received);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json_object_to_json_string_ext(request, 0));
        if (curl_easy_perform(curl) != CURLE_OK || fclose(received) != 0)
            return 1;
        json_object *chunk = json_tokener_parse(stream + strlen("data: ")),
                    *delta = at(chunk, "/choices/0/delta");
        if (!at(delta, "/tool_calls/0"))
            return 0;
        json_object_array_add(at(request, "/messages"), json_object_get(delta));
        json_object_array_add(at(request, "/messages"), answer(at(delta, "/tool_calls/0")));
        json_object_put(chunk);
        free(stream);
    }
}
