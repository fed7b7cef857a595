/* The model APIs that rein ships with. The first is the default. */
#include "models/api.h"

extern const struct api chat_api, responses_api, messages_api, converse_api;

const struct model_driver *const model_drivers[] = {
    &chat_api.driver, &responses_api.driver, &messages_api.driver, &converse_api.driver, NULL,
};
