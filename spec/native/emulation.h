// Runs the source of the prebuilt kernels on host memory, a thread at a time.
#pragma once

#include <cstdint>
#include <string>

// It does nothing for a kernel that needs the hardware, as sampling does.
void emulate(const std::string &name, const void *parameters, uint32_t blocks, uint32_t shared_bytes);
