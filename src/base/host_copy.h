// Fills and copies that the calling thread carries out, on memory that the host can address.
#pragma once

#include "base/loop_nest.h"

void host_fill(const Fill *fill);
void host_copy(const Copy *copy);
void host_copy_layouts(const Layout *dst, const Layout *src);
