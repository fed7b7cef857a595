/* For a target that uses the core's helpers. A tool's have the same names, so a target that
 * includes those takes target.h alone. */
#pragma once
#include "base/json.h"
#include "base/text.h"
#include "target.h"
