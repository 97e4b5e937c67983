// NVRTC, opened from a path on first use. It needs neither a GPU nor the toolkit's headers to build.
#pragma once

#include "base/error.h"

// The first library to be opened serves the whole process. The version is 1000 * major + 10 * minor.
Status nvrtc_open(const char *path, const char *builtins, int *version);
