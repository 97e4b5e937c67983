// Checks the Huffman codes of a baseline JPEG, for a decoder that would not notice damage there.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// After stdio.h, which it needs.
#include <jpeglib.h>

// Whether the scan holds exactly the picture's blocks. libjpeg has read the header, from memory.
bool is_scan_whole(j_decompress_ptr jpeg);
