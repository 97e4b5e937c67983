// The binary interface of DLPack 1, which Debian 12's header is too old to have.
#pragma once

#include <stdint.h>

enum { DL_MAJOR_VERSION = 1, DL_READ_ONLY = 1 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3 };
enum {
  DL_INT = 0,
  DL_UINT = 1,
  DL_FLOAT = 2,
  DL_BFLOAT = 4,
  DL_COMPLEX = 5,
  DL_BOOL = 6,
  DL_FLOAT8_E4M3FN = 10,
  DL_FLOAT8_E5M2 = 12
};

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides; // strides count elements, and NULL means packed
  uint64_t byte_offset;
} DlTensor;

typedef struct DlManagedTensor {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct DlManagedTensor *self);
  uint64_t flags;
  DlTensor tensor;
} DlManagedTensor;
