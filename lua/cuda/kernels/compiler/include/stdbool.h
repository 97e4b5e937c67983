// <stdbool.h> for run-time kernels: C++ has bool.
#pragma once
