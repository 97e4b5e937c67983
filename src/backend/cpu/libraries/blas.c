// Matrix products by the system's BLAS, through its Fortran entry points.
#include "backend/cpu/cpu.h"
#include "backend/matrices.h"

// Fortran also takes the length of each string, last.
static void (*gemm_of[PRECISIONS])(const char *, const char *, const int *m, const int *n, const int *k,
                                   const void *alpha, const void *a, const int *, const void *b, const int *,
                                   const void *beta, void *c, const int *, size_t, size_t);

static Status run_gemm(void *precision, const Gemm *gemm) {
  const GemmMatrix *a = &gemm->a, *b = &gemm->b, *c = &gemm->c;
  const void *one = gemm_factor(gemm, 1), *zero = gemm_factor(gemm, 0);
  int64_t size = scalar_size(c->scalar);
  for (int i = 0; i < gemm->count; i++)
    gemm_of[*(int *)precision](a->is_transposed ? "T" : "N", b->is_transposed ? "T" : "N", &gemm->m, &gemm->n,
                               &gemm->k, one, a->data + i * a->step * size, &a->leading,
                               b->data + i * b->step * size, &b->leading, zero, c->data + i * c->step * size,
                               &c->leading, 1, 1);
  return OK;
}

static Status matmul(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  return for_each_gemm(call, run_gemm, &(int){precision_of(buffer_at(call, 0))});
}

static const LibrarySymbol SYMBOLS[] = {SYMBOLS_BY_PRECISION(gemm_of, "sgemm_", "dgemm_", "cgemm_", "zgemm_"),
                                        {0}};
static const Routine ROUTINES[] = {{.name = "matmul", .run = matmul}, {0}};
Library blas_library = {.name = "BLAS", .symbols = SYMBOLS, .routines = ROUTINES};
