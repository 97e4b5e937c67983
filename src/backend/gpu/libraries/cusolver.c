// Decompositions by cuSOLVER: one matrix at a time, or with "_each" many small ones at once.
// numerics/solver.lua lists their arguments.
#include <stdlib.h>

#include "backend/gpu/libraries/common.h"
#include "backend/matrices.h"

enum { ALLOC_FAILED = 2, INVALID_VALUE = 3, LOWER = 0 };

// A function of the 64-bit interface, and the one that measures its workspaces on the device and on the host.
#define WORKSPACES void *, size_t, void *, size_t
#define MEASURED(name, ...)                                         \
  int (*name)(void *, void *, __VA_ARGS__, WORKSPACES, void *info); \
  int (*name##_bufferSize)(void *, void *, __VA_ARGS__, size_t *, size_t *)
#define MATRIX int, void *, int64_t
#define VECTOR int, void *

static struct {
  int (*Create)(void **), (*CreateParams)(void **), (*CreateGesvdjInfo)(void **), (*CreateSyevjInfo)(void **);
  int (*Destroy)(void *), (*DestroyParams)(void *), (*DestroyGesvdjInfo)(void *), (*DestroySyevjInfo)(void *);
  int (*SetStream)(void *, NativeStream *);
  int (*Xgetrf)(void *, void *, int64_t m, int64_t n, MATRIX, void *pivots, int, WORKSPACES, void *info);
  int (*Xgetrf_bufferSize)(void *, void *, int64_t m, int64_t n, MATRIX, int, size_t *, size_t *);
  int (*Xgetrs)(void *, void *, int, int64_t n, int64_t columns, MATRIX, void *pivots, MATRIX, void *info);
  MEASURED(Xpotrf, int side, int64_t n, MATRIX, int);
  MEASURED(Xgeqrf, int64_t m, int64_t n, MATRIX, VECTOR, int);
  MEASURED(Xgesvd, signed char, signed char, int64_t m, int64_t n, MATRIX, VECTOR, MATRIX, MATRIX, int);
  MEASURED(Xsyevd, int vectors, int side, int64_t n, MATRIX, VECTOR, int);
  MEASURED(Xgeev, int left, int right, int64_t n, MATRIX, VECTOR, MATRIX, MATRIX, int);
  int (*orgqr[PRECISIONS])(void *, int m, int n, int k, void *a, int, void *tau, void *work, int, void *info);
  int (*orgqr_bufferSize[PRECISIONS])(void *, int m, int n, int k, void *a, int, void *tau, int *elements);
  int (*potrfBatched[PRECISIONS])(void *, int side, int n, void *a, int, void *infos, int count);
  int (*gesvdjBatched[PRECISIONS])(void *, int vectors, int m, int n, void *a, int, void *s, void *u, int,
                                   void *v, int, void *work, int, void *infos, void *options, int count);
  int (*gesvdjBatched_bufferSize[PRECISIONS])(void *, int vectors, int m, int n, void *a, int, void *s,
                                              void *u, int, void *v, int, int *elements, void *options,
                                              int count);
  int (*syevjBatched[PRECISIONS])(void *, int vectors, int side, int n, void *a, int, void *w, void *work,
                                  int, void *infos, void *options, int count);
  int (*syevjBatched_bufferSize[PRECISIONS])(void *, int vectors, int side, int n, void *a, int, void *w,
                                             int *elements, void *options, int count);
} cusolver;

// One matrix of a call, which has m rows and n columns; or all of them. While it is measured, a method only
// sets the sizes of its workspaces: in bytes, or for the older interface in elements.
typedef struct {
  GpuContext *gpu;
  const RoutineCall *call;
  bool is_measured, has_vectors;
  int index, precision, type, real_type, m, n, count;
  void *a, *host;
  size_t device_bytes, host_bytes;
  int elements;
} Task;

typedef struct {
  int (*run)(Task *task);
  bool takes_all, takes_addresses;
} Method;

static void *item(const Task *task, int argument) {
  return stack_item(buffer_at(task->call, argument), task->index);
}

#define HANDLES(t) (t)->gpu->cusolver, (t)->gpu->cusolver_options
#define WORK(t) (t)->call->workspace, (t)->device_bytes, (t)->host, (t)->host_bytes, item(t, 1)
#define MEASURE_OR_RUN(t, name, ...)                                                               \
  ((t)->is_measured                                                                                \
       ? cusolver.name##_bufferSize(HANDLES(t), __VA_ARGS__, &(t)->device_bytes, &(t)->host_bytes) \
       : cusolver.name(HANDLES(t), __VA_ARGS__, WORK(t)))

static int lu(Task *t) {
  if (t->is_measured)
    return cusolver.Xgetrf_bufferSize(HANDLES(t), t->m, t->n, t->type, t->a, t->m, t->type, &t->device_bytes,
                                      &t->host_bytes);
  return cusolver.Xgetrf(HANDLES(t), t->m, t->n, t->type, t->a, t->m, item(t, 2), t->type, WORK(t));
}

static int lu_solve(Task *t) {
  if (t->is_measured) return 0;
  return cusolver.Xgetrs(HANDLES(t), 0, t->m, t->n, t->type, item(t, 2), t->m, item(t, 3), t->type, t->a,
                         t->m, item(t, 1));
}

static int cholesky(Task *t) { return MEASURE_OR_RUN(t, Xpotrf, LOWER, t->n, t->type, t->a, t->n, t->type); }

static int qr(Task *t) {
  return MEASURE_OR_RUN(t, Xgeqrf, t->m, t->n, t->type, t->a, t->m, t->type, item(t, 2), t->type);
}

static int form_q(Task *t) {
  int k = stack_rows(buffer_at(t->call, 2));
  if (t->is_measured)
    return cusolver.orgqr_bufferSize[t->precision](t->gpu->cusolver, t->m, t->n, k, t->a, t->m, item(t, 2),
                                                   &t->elements);
  return cusolver.orgqr[t->precision](t->gpu->cusolver, t->m, t->n, k, t->a, t->m, item(t, 2),
                                      t->call->workspace, t->elements, item(t, 1));
}

static int svd(Task *t) {
  signed char job = (signed char)job_of(t->call);
  return MEASURE_OR_RUN(t, Xgesvd, job, job, t->m, t->n, t->type, t->a, t->m, t->real_type, item(t, 2),
                        t->type, item(t, 3), t->m, t->type, item(t, 4), t->n, t->type);
}

static int eigh(Task *t) {
  return MEASURE_OR_RUN(t, Xsyevd, t->has_vectors, LOWER, t->n, t->type, t->a, t->n, t->real_type, item(t, 2),
                        t->type);
}

static int eig(Task *t) {
  return MEASURE_OR_RUN(t, Xgeev, false, t->has_vectors, t->n, t->type, t->a, t->n, t->type, item(t, 2),
                        t->type, NULL, t->n, t->type, item(t, 3), t->n, t->type);
}

static int cholesky_each(Task *t) {
  if (t->is_measured) return 0;
  return cusolver.potrfBatched[t->precision](t->gpu->cusolver, LOWER, t->n, t->call->workspace, t->n,
                                             item(t, 1), t->count);
}

static int svd_each(Task *t) {
  void *handle = t->gpu->cusolver, *options = t->gpu->jacobi_svd_options;
  if (t->is_measured)
    return cusolver.gesvdjBatched_bufferSize[t->precision](handle, t->has_vectors, t->m, t->n, t->a, t->m,
                                                           item(t, 2), item(t, 3), t->m, item(t, 4), t->n,
                                                           &t->elements, options, t->count);
  return cusolver.gesvdjBatched[t->precision](handle, t->has_vectors, t->m, t->n, t->a, t->m, item(t, 2),
                                              item(t, 3), t->m, item(t, 4), t->n, t->call->workspace,
                                              t->elements, item(t, 1), options, t->count);
}

static int eigh_each(Task *t) {
  void *handle = t->gpu->cusolver, *options = t->gpu->jacobi_eigh_options;
  if (t->is_measured)
    return cusolver.syevjBatched_bufferSize[t->precision](handle, t->has_vectors, LOWER, t->n, t->a, t->n,
                                                          item(t, 2), &t->elements, options, t->count);
  return cusolver.syevjBatched[t->precision](handle, t->has_vectors, LOWER, t->n, t->a, t->n, item(t, 2),
                                             t->call->workspace, t->elements, item(t, 1), options, t->count);
}

static Status check(const RoutineCall *call, int result) {
  return library_status(&cusolver_library, call, result, ALLOC_FAILED);
}

static Status ensure(const RoutineCall *call, void **object, int (*create)(void **)) {
  void *made = *object;
  if (!made) TRY(check(call, create(&made)));
  *object = made;
  return OK;
}

void cusolver_close(GpuContext *gpu) {
  if (gpu->jacobi_eigh_options) cusolver.DestroySyevjInfo(gpu->jacobi_eigh_options);
  if (gpu->jacobi_svd_options) cusolver.DestroyGesvdjInfo(gpu->jacobi_svd_options);
  if (gpu->cusolver_options) cusolver.DestroyParams(gpu->cusolver_options);
  if (gpu->cusolver) GPU_CLEAN_UP(&gpu->base, cusolver.Destroy(gpu->cusolver));
}

static Status measure(GpuContext *gpu, const RoutineCall *call, Task *task) {
  const Method *method = call->routine->detail;
  if (method->run == eig && !cusolver.Xgeev) return invalid("eig needs the cuSOLVER of CUDA 12.6.2 or later");
  TRY(ensure(call, &gpu->cusolver, cusolver.Create));
  TRY(ensure(call, &gpu->cusolver_options, cusolver.CreateParams));
  TRY(ensure(call, &gpu->jacobi_svd_options, cusolver.CreateGesvdjInfo));
  TRY(ensure(call, &gpu->jacobi_eigh_options, cusolver.CreateSyevjInfo));
  const Layout *a = buffer_at(call, 0);
  *task = (Task){gpu,
                 call,
                 .is_measured = true,
                 .has_vectors = job_of(call) != 'N',
                 .precision = precision_of(a),
                 .type = data_type_of(a->dtype.scalar),
                 .real_type = data_type_of(SCALARS[a->dtype.scalar].part),
                 .m = stack_rows(a),
                 .n = stack_columns(a),
                 .count = stack_count(a),
                 .a = a->data};
  // Our arguments are otherwise right, so it is their size that cuSOLVER refuses.
  int result = method->run(task);
  if (result == INVALID_VALUE || task->elements < 0)
    return invalid("%s of a matrix of %d by %d is past the limit of cuSOLVER's 32-bit counts",
                   call->routine->name, task->m, task->n);
  TRY(check(call, result));
  task->is_measured = false;
  task->device_bytes += (size_t)task->elements * (size_t)dtype_size(a->dtype);
  if (method->takes_addresses) task->device_bytes = (size_t)address_list_bytes(a);
  return OK;
}

static Status prepare(Context *context, RoutineCall *call) {
  Task task = {0};
  TRY(GPU_DO(context, measure((GpuContext *)context, call, &task)));
  call->workspace_bytes = (int64_t)task.device_bytes;
  return OK;
}

static Status run(Context *context, NativeStream *stream, const RoutineCall *call) {
  const Method *method = call->routine->detail;
  Task task;
  TRY(measure((GpuContext *)context, call, &task));
  TRY(check(call, cusolver.SetStream(task.gpu->cusolver, stream)));
  if (method->takes_addresses) TRY(list_addresses(context, stream, call->workspace, buffer_at(call, 0)));
  task.host = task.host_bytes ? malloc(task.host_bytes) : NULL;
  if (task.host_bytes && !task.host)
    return fail(ERR_DEVICE, "out of host memory, for %s", call->routine->name);
  int result = 0;
  for (; !result && task.index < (method->takes_all ? 1 : task.count); task.index++) {
    task.a = item(&task, 0);
    result = method->run(&task);
    if (task.host) cu.StreamSynchronize((CUstream)stream); // queued work may still use it
  }
  free(task.host);
  // Its input is overwritten by now, so a lack of memory must not bring another attempt.
  return check(call, result) == OK ? OK : ERR_DEVICE;
}

// clang-format off
#define ONE(name) {"cusolverDn" #name, &cusolver.name, false}
#define BOTH(name) ONE(name), ONE(name##_bufferSize)
#define ALL(slots, real, complex) SYMBOLS_BY_PRECISION(cusolver.slots, \
  "cusolverDnS" #real, "cusolverDnD" #real, "cusolverDnC" #complex, "cusolverDnZ" #complex)
#define ALL_BOTH(real, complex) ALL(real, real, complex), ALL(real##_bufferSize, real##_bufferSize, complex##_bufferSize)
static const LibrarySymbol SYMBOLS[] = {
    ONE(Create), ONE(CreateParams), ONE(CreateGesvdjInfo), ONE(CreateSyevjInfo), ONE(SetStream),
    ONE(Destroy), ONE(DestroyParams), ONE(DestroyGesvdjInfo), ONE(DestroySyevjInfo),
    BOTH(Xgetrf), ONE(Xgetrs), BOTH(Xpotrf), BOTH(Xgeqrf), BOTH(Xgesvd), BOTH(Xsyevd),
    {"cusolverDnXgeev", &cusolver.Xgeev, true}, {"cusolverDnXgeev_bufferSize", &cusolver.Xgeev_bufferSize, true},
    ALL_BOTH(orgqr, ungqr), ALL_BOTH(gesvdjBatched, gesvdjBatched), ALL_BOTH(syevjBatched, heevjBatched),
    ALL(potrfBatched, potrfBatched, potrfBatched), {0}};

#define ROUTINE(name, ...) {#name, run, prepare, .detail = &(const Method){.run = (name), __VA_ARGS__}}
static const Routine ROUTINES[] = {
    ROUTINE(lu, ), ROUTINE(lu_solve, ), ROUTINE(cholesky, ), ROUTINE(qr, ), ROUTINE(form_q, ), ROUTINE(svd, ),
    ROUTINE(eigh, ), ROUTINE(eig, ), ROUTINE(cholesky_each, .takes_all = true, .takes_addresses = true),
    ROUTINE(svd_each, .takes_all = true), ROUTINE(eigh_each, .takes_all = true), {0}};
// clang-format on
Library cusolver_library = {.name = "cuSOLVER", .symbols = SYMBOLS, .routines = ROUTINES};
