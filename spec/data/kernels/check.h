// Each file here has a kernel named check, which 2 blocks of 16 by 4 threads run. It notes a line that fails.
#pragma once

#define CHECK(...) \
  if (!(__VA_ARGS__)) *failed_line = __LINE__
