// Decompositions by the system's LAPACK, one matrix at a time. numerics/solver.lua lists their arguments.
#include <limits.h>

#include "backend/cpu/cpu.h"
#include "backend/matrices.h"

// Fortran takes everything by address, and then the length of each string.
typedef void *Any;
#define ANY_5 Any, Any, Any, Any, Any
static struct {
  void (*getrf[PRECISIONS])(ANY_5, Any);
  void (*getrs[PRECISIONS])(ANY_5, Any, Any, Any, Any, size_t);
  void (*potrf[PRECISIONS])(ANY_5, size_t);
  void (*geqrf[PRECISIONS])(ANY_5, Any, Any, Any);
  void (*orgqr[PRECISIONS])(ANY_5, Any, Any, Any, Any);
  void (*real_gesdd[2])(ANY_5, ANY_5, Any, Any, Any, Any, size_t);
  void (*complex_gesdd[2])(ANY_5, ANY_5, ANY_5, size_t);
  void (*syevd[2])(ANY_5, ANY_5, Any, size_t, size_t);
  void (*heevd[2])(ANY_5, ANY_5, Any, Any, Any, size_t, size_t);
  void (*geev[PRECISIONS])(ANY_5, ANY_5, Any, Any, Any, Any, size_t, size_t);
} lapack;

// LAPACK's three work arrays: of elements, of their real parts and of ints. Counts of -1 ask for their sizes.
enum { ELEMENTS, REALS, INTEGERS, WORK_ARRAYS };

// One matrix of a call, which has m rows and n columns.
typedef struct {
  const RoutineCall *call;
  int index, precision, m, n;
  char job;
  void *a, *info, *work[WORK_ARRAYS];
  int counts[WORK_ARRAYS];
  double least[WORK_ARRAYS]; // sizes that LAPACK does not report
} Task;

typedef struct {
  void (*run)(Task *task);
  bool has_work_arrays;
} Method;

static void *item(const Task *task, int argument) {
  return stack_item(buffer_at(task->call, argument), task->index);
}
static bool is_complex(const Task *task) { return task->precision >= 2; }

static void lu(Task *t) { lapack.getrf[t->precision](&t->m, &t->n, t->a, &t->m, item(t, 2), t->info); }

static void lu_solve(Task *t) {
  lapack.getrs[t->precision]("N", &t->m, &t->n, item(t, 2), &t->m, item(t, 3), t->a, &t->m, t->info, 1);
}

static void cholesky(Task *t) { lapack.potrf[t->precision]("L", &t->n, t->a, &t->n, t->info, 1); }

static void qr(Task *t) {
  lapack.geqrf[t->precision](&t->m, &t->n, t->a, &t->m, item(t, 2), t->work[ELEMENTS], &t->counts[ELEMENTS],
                             t->info);
}

static void form_q(Task *t) {
  int reflectors = stack_rows(buffer_at(t->call, 2));
  lapack.orgqr[t->precision](&t->m, &t->n, &reflectors, t->a, &t->m, item(t, 2), t->work[ELEMENTS],
                             &t->counts[ELEMENTS], t->info);
}

static void svd(Task *t) {
  double m = t->m, n = t->n;
  t->least[INTEGERS] = 8 * n;
  if (!is_complex(t)) {
    lapack.real_gesdd[t->precision](&t->job, &t->m, &t->n, t->a, &t->m, item(t, 2), item(t, 3), &t->m,
                                    item(t, 4), &t->n, t->work[ELEMENTS], &t->counts[ELEMENTS],
                                    t->work[INTEGERS], t->info, 1);
    return;
  }
  t->least[REALS] = t->job == 'N' ? 7 * n : n * (2 * m + 5 * n + 7);
  lapack.complex_gesdd[t->precision - 2](&t->job, &t->m, &t->n, t->a, &t->m, item(t, 2), item(t, 3), &t->m,
                                         item(t, 4), &t->n, t->work[ELEMENTS], &t->counts[ELEMENTS],
                                         t->work[REALS], t->work[INTEGERS], t->info, 1);
}

static void eigh(Task *t) {
  if (is_complex(t))
    lapack.heevd[t->precision - 2](&t->job, "L", &t->n, t->a, &t->n, item(t, 2), t->work[ELEMENTS],
                                   &t->counts[ELEMENTS], t->work[REALS], &t->counts[REALS], t->work[INTEGERS],
                                   &t->counts[INTEGERS], t->info, 1, 1);
  else
    lapack.syevd[t->precision](&t->job, "L", &t->n, t->a, &t->n, item(t, 2), t->work[ELEMENTS],
                               &t->counts[ELEMENTS], t->work[INTEGERS], &t->counts[INTEGERS], t->info, 1, 1);
}

static void eig(Task *t) {
  char *values = item(t, 2), *vectors = item(t, 3);
  t->least[REALS] = 2.0 * t->n;
  if (is_complex(t))
    lapack.geev[t->precision]("N", &t->job, &t->n, t->a, &t->n, values, vectors, &t->n, vectors, &t->n,
                              t->work[ELEMENTS], &t->counts[ELEMENTS], t->work[REALS], t->info, 1, 1);
  else
    lapack.geev[t->precision]("N", &t->job, &t->n, t->a, &t->n, values,
                              values + buffer_at(t->call, 2)->strides[1], vectors, &t->n, vectors, &t->n,
                              t->work[ELEMENTS], &t->counts[ELEMENTS], t->info, 1, 1);
}

static Task task_of(const RoutineCall *call) {
  const Layout *a = buffer_at(call, 0);
  return (Task){call,
                .precision = precision_of(a),
                .m = stack_rows(a),
                .n = stack_columns(a),
                .job = job_of(call),
                .a = a->data};
}

// Sets the counts of the work arrays, and gives their offsets and their end.
static Status measure(Task *task, int64_t offsets[WORK_ARRAYS + 1]) {
  const Method *method = task->call->routine->detail;
  union {
    double f64[2];
    float f32;
    int integer;
  } answers[WORK_ARRAYS] = {0};
  Task query = *task;
  query.info = &(int){0};
  for (int i = 0; i < WORK_ARRAYS; i++) query.work[i] = &answers[i], query.counts[i] = -1;
  if (method->has_work_arrays) method->run(&query);
  int scalar = buffer_at(task->call, 0)->dtype.scalar, part = SCALARS[scalar].part;
  const int sizes[] = {scalar_size(scalar), scalar_size(part), sizeof(int)};
  offsets[0] = 0;
  for (int i = 0; i < WORK_ARRAYS; i++) {
    double count = part == F64 ? answers[i].f64[0] : answers[i].f32 * (1 + 0x1p-22); // a float may round down
    if (i == INTEGERS) count = answers[i].integer;
    if (count < query.least[i]) count = query.least[i];
    if (count < 0 || count >= INT_MAX)
      return invalid("the matrix is past the size limit of LAPACK's 32-bit counts");
    task->counts[i] = (int)count + 1;
    offsets[i + 1] = offsets[i] + round_up((int64_t)task->counts[i] * sizes[i], 64);
  }
  return OK;
}

static Status prepare(Context *context, RoutineCall *call) {
  (void)context;
  Task task = task_of(call);
  int64_t offsets[WORK_ARRAYS + 1];
  TRY(measure(&task, offsets));
  call->workspace_bytes = offsets[WORK_ARRAYS];
  return OK;
}

static Status run(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  Task task = task_of(call);
  int64_t offsets[WORK_ARRAYS + 1];
  TRY(measure(&task, offsets));
  for (int i = 0; i < WORK_ARRAYS; i++) task.work[i] = call->workspace + offsets[i];
  for (; task.index < stack_count(buffer_at(call, 0)); task.index++) {
    task.a = item(&task, 0);
    task.info = item(&task, 1);
    ((const Method *)call->routine->detail)->run(&task);
  }
  return OK;
}

// clang-format off
#define ALL(name) SYMBOLS_BY_PRECISION(lapack.name, "s" #name "_", "d" #name "_", "c" #name "_", "z" #name "_")
#define TWO(slots, single, twice) {single, &lapack.slots[0], false}, {twice, &lapack.slots[1], false}
static const LibrarySymbol SYMBOLS[] = {
    ALL(getrf), ALL(getrs), ALL(potrf), ALL(geqrf), ALL(geev),
    SYMBOLS_BY_PRECISION(lapack.orgqr, "sorgqr_", "dorgqr_", "cungqr_", "zungqr_"),
    TWO(real_gesdd, "sgesdd_", "dgesdd_"), TWO(complex_gesdd, "cgesdd_", "zgesdd_"),
    TWO(syevd, "ssyevd_", "dsyevd_"), TWO(heevd, "cheevd_", "zheevd_"), {0}};

#define ROUTINE(name, has_work_arrays) {#name, run, prepare, .detail = &(const Method){name, has_work_arrays}}
static const Routine ROUTINES[] = {
    ROUTINE(lu, false), ROUTINE(lu_solve, false), ROUTINE(cholesky, false), ROUTINE(qr, true),
    ROUTINE(form_q, true), ROUTINE(svd, true), ROUTINE(eigh, true), ROUTINE(eig, true), {0}};
// clang-format on
Library lapack_library = {.name = "LAPACK", .symbols = SYMBOLS, .routines = ROUTINES};
