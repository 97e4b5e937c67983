// <assert.h> for run-time kernels: assert is built in.
#pragma once
