// <string.h> for run-time kernels: memcpy and memset are built in.
#pragma once
