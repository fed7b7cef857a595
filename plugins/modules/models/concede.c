/* What to leave out of a request that the server has refused. */
#include "models/failure.h"

static size_t images_shown(const struct concessions *made, json_object *messages, size_t index)
{
    return json_count(json_get(json_at(messages, index), "images")) -
           json_object_get_uint64(json_at(made->images, index));
}

/* Leave out the older half of the images from that message on. Halving comes to a request that the
 * server takes in few tries, and the newest image goes last. */
static bool drop_images(struct concessions *made, json_object *messages, size_t first)
{
    size_t count = json_count(messages), shown = 0;
    for (size_t i = first; i < count; i++)
        shown += images_shown(made, messages, i);
    made->images = made->images ?: json_object_new_array();
    for (size_t i = first, due = (shown + 1) / 2; i < count; i++) {
        size_t here = images_shown(made, messages, i), dropped = here < due ? here : due;
        size_t before = json_object_get_uint64(json_at(made->images, i));
        if (dropped)
            json_object_array_put_idx(made->images, i, json_of(before + dropped));
        /* Later reasoning was signed over the images that are now gone. */
        if (due < (shown + 1) / 2 && json_has(json_at(messages, i), "native"))
            made->reasoning_before = count;
        due -= dropped;
    }
    return shown;
}

static bool drop_reasoning(struct concessions *made, json_object *messages)
{
    bool has_any = false;
    for (; made->reasoning_before < json_count(messages); made->reasoning_before++)
        has_any |= json_has(json_at(messages, made->reasoning_before), "native");
    return has_any;
}

/* From none to little, and from that to whatever the model does unasked. */
static const char *allow_reasoning(struct client *client)
{
    bool has_switch =
        client->api->reasoning_switch == SWITCH_ALWAYS ||
        (client->api->reasoning_switch == SWITCH_BY_DIALECT && client->dialect->reasoning_off);
    if (client->reasoning_off && has_switch) {
        client->reasoning_off = false;
        client->must_reason = true;
        client->effort = "low";
        return "with a low effort of reasoning";
    }
    return client->must_reason && take(client->effort) ? "with no effort of reasoning named" : NULL;
}

static bool raise_flag(bool *flag)
{
    return !*flag && (*flag = true);
}

const char *concede(struct client *client, struct body *body, const struct request *request,
                    const struct diagnosis *diagnosis)
{
    struct concessions *made = &body->concessions;
    json_object *messages = request->messages;
    switch (diagnosis->remedy) {
    case REMEDY_DROP_BAD_IMAGES:
        if (drop_images(made, messages, made->accepted))
            return "without new images";
        __attribute__((fallthrough));
    case REMEDY_DROP_OLD_IMAGES:
        return drop_images(made, messages, 0) ? "without the oldest images" : NULL;
    case REMEDY_DROP_REASONING:
        return drop_reasoning(made, messages) ? "without earlier reasoning" : NULL;
    case REMEDY_DROP_SUMMARIES:
        return raise_flag(&client->refuses_summaries) ? "without asking for summaries" : NULL;
    case REMEDY_DROP_EAGER_CALLS:
        return raise_flag(&client->refuses_eager_calls) ? "without that member" : NULL;
    case REMEDY_ALLOW_REASONING:
        return allow_reasoning(client);
    case REMEDY_COMPACT:
        return diagnosis->blames_cap && client_output_cap(client) && raise_flag(&made->output_cap)
                   ? "without the output cap"
                   : NULL;
    default:
        return NULL;
    }
}
