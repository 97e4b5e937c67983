// libFuzzer's target for the kernels of CSV files, in the form that the CPU device runs. Every buffer has
// just the size that the launchers give it. The cells are held against a plain state machine, numbers against
// the C library, and what is printed must read back.
#define LUA_CUDA_LOOPS
#define LUA_CUDA_OWN_KERNELS
// clang-format off
#include "cpu/language.h"
#include "standard.h"
#include "text/read_cells.h"
#include "text/string_set.h"
#include "text/write_cells.h"
// clang-format on

extern "C" {
double strtod(const char *, char **);
void *calloc(size_t, size_t) noexcept;
void abort();
}

using namespace lua_cuda;

#define REQUIRE(...) ((__VA_ARGS__) ? (void)0 : (printf("failed: %s\n", #__VA_ARGS__), abort()))

template <class T>
struct Zeroed {
  T *data;

  explicit Zeroed(int64_t count) : data((T *)calloc(count, sizeof(T))) {}
  ~Zeroed() { free(data); }
  operator T *() const { return data; }
};

static int split_plainly(const uint8_t *bytes, int size, int separator, bool skips_blank_lines, int *ends) {
  enum { STARTING, BARE_CELL, QUOTED_CELL, CLOSED } state = STARTING;
  int cells = 0;
  bool is_blank = true;
  for (int i = 0; i < size; i++) {
    const int byte = bytes[i];
    if (state == QUOTED_CELL) {
      state = byte == '"' ? CLOSED : QUOTED_CELL;
    } else if (byte == separator || is_line_end(byte)) {
      if (byte == '\r' && bytes[i + 1] == '\n') continue;
      if (byte == separator || !is_blank || !skips_blank_lines) ends[cells++] = i;
      state = STARTING;
      is_blank = byte != separator;
    } else if (byte != ' ' || state != STARTING) {
      state = byte == '"' && state != BARE_CELL ? QUOTED_CELL : BARE_CELL;
      is_blank = false;
    }
  }
  return cells;
}

static void check_number(Text text) {
  const Number number = read_number(text, '.');
  Zeroed<char> copy(text.size() + 1);
  memcpy(copy, text.at, text.size());
  char *end;
  const double expected = strtod(copy, &end);
  if (number.is_valid && end == copy + text.size())
    REQUIRE(same_bits<uint64_t>(number.value()) == same_bits<uint64_t>(expected));
}

static void check_printing(double value) {
  uint8_t bytes[400];
  if (value != value) return;
  Printer<true> out = {bytes, 0};
  out.put_double(value, ',', false);
  REQUIRE(same_bits<uint64_t>(read_number({bytes, bytes + out.size}, ',').value()) ==
          same_bits<uint64_t>(value));
  if (!(fabs(value) < LATEST_TIME)) return;
  out.size = 0;
  Stamp::of(value).put_iso(out, true);
  const Time time = read_time({bytes, bytes + out.size});
  bool is_rounded;
  REQUIRE(time.is_valid && time.value(is_rounded) == value && !is_rounded);
}

static void check_labels(const uint8_t *text, const int64_t *cells, int count, int size) {
  int slots = 4;
  while (slots < count + count / 2 + 1) slots *= 2;
  Zeroed<int> numbers(count), table(slots);
  Zeroed<uint8_t> bytes(size);
  Zeroed<int64_t> spans(count);
  uint64_t used[2] = {};
  claim_slots(numbers, table, slots - 1, bytes, spans, nullptr, text, cells, count, count);
  adopt_strings(numbers, table, slots - 1, bytes, spans, nullptr, used, text, cells, count, count);
  follow_winners(numbers, count);
  const Strings set = {bytes, spans, nullptr};
  for (int i = 0; i < count; i++)
    REQUIRE(cells[i] == MISSING_SPAN ? numbers[i] == 0 : set.text(numbers[i]) == text_of(text, cells[i]));

  const int distinct = int(used[0]);
  OwnerFacts facts = {};
  Zeroed<SortRecord> first(distinct), second(distinct);
  SortRecord *records = first, *spare = second;
  measure_prefixes(&facts, bytes, spans, nullptr, distinct);
  write_sort_records(records, &facts, bytes, spans, nullptr, distinct, 0);
  for (int width = 1; width < distinct; width *= 2) {
    (width == 1 ? merge_runs<2> : merge_runs<4>)(spare, records, bytes, spans, distinct,
                                                 width); // in shares, as on a GPU
    SortRecord *merged = spare;
    spare = records;
    records = merged;
  }
  for (int i = 1; i < distinct; i++) REQUIRE(set.text(records[i - 1].number) < set.text(records[i].number));
}

static void read_column(uint8_t *bytes, int size, const int *cell_ends, const int *row_ends, int rows,
                        const Dialect &dialect, const char *format, ColumnPlan plan) {
  Tally tally = {};
  PieceReport report = {};
  TypeChoice choice;
  Zeroed<uint8_t> of_1(rows);
  Zeroed<uint16_t> of_2(rows);
  Zeroed<uint32_t> of_4(rows);
  Zeroed<uint64_t> of_8(rows);
  Zeroed<int64_t> spans(rows);
  for (int pass = 0; pass < 2; pass++) {
    read_cells(&tally, &report, of_1, of_2, of_4, of_8, spans, bytes, cell_ends, row_ends, &plan,
               (const uint8_t *)format, dialect, rows, 1, 0, 0);
    if (pass == 0) choose_types(&choice, &tally, &plan, dialect, 1, 0);
    // A type that the looks chose must hold every cell, so the second pass asks for it.
    const bool is_own = plan.asked == TYPE_UNKNOWN && pass == 0;
    if (pass == 1 && plan.unused) REQUIRE(report.misfit == 0);
    if (is_own) plan.asked = choice.type, plan.unused = true;
    plan.type = choice.type;
    plan.reading = choice.reading;
  }
  if (choice.doubt) REQUIRE(tally.first[choice.example] != 0);
  if (choice.type == TYPE_TEXT) check_labels(bytes, spans, rows, size);
  for (int row = 0; row < rows; row++) check_printing(same_bits<double>(of_8[row]));
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
  // Each ends with an empty list of markers.
  static const char *const FORMATS[] = {"", "", "%d/%m/%y %I:%M %p", "%a %b %-d %Y%j %H%M%S.%f%z"};
  static const uint8_t ASKED[] = {TYPE_UNKNOWN, TYPE_UNKNOWN, TYPE_UNKNOWN, TYPE_TIME, BOOL,
                                  I8,           U64,          I64,          F16};
  if (length == 0) return 0;
  const int size = int(length) + 1, seed = data[length - 1] + int(length);
  Zeroed<uint8_t> bytes(size / STRIP_BYTES * STRIP_BYTES + STRIP_BYTES);
  memcpy(bytes, data, length);
  bytes[length] = '\n';
  const char *format = FORMATS[seed / 3 % 4];
  const Dialect dialect = {",,;"[seed % 3], seed % 5 + 1,  "\0\0.,"[seed / 7 % 4],
                           seed / 2 % 5,    seed / 11 % 2, int(__builtin_strlen(format))};
  if (length >= 8) check_printing(bits_as<double>(*(const Neighbours<uint8_t, 8> *)(uint8_t *)bytes));

  const int skips = dialect.width > 1, tiles = (size - 1) / (TILE_STRIPS * STRIP_BYTES) + 1;
  Zeroed<Summary> summaries(tiles);
  Zeroed<uint64_t> progress(tiles + 1);
  sum_up_tiles(summaries, bytes, size, dialect.separator, skips, tiles);
  scan_tiles(progress, summaries, tiles);
  const SplitState total = {progress[tiles]};
  Zeroed<int> expected(size), cell_ends(total.cells()), row_ends(total.rows());
  REQUIRE(total.cells() == split_plainly(bytes, size, dialect.separator, skips, expected));
  const int rows = total.rows();
  if (rows == 0) return 0;
  PieceReport report = {};
  write_ends(cell_ends, row_ends, &report, progress, bytes, size, dialect.separator, skips, tiles, rows);
  for (int cell = 0; cell < row_ends[rows - 1]; cell++) REQUIRE(cell_ends[cell] == expected[cell]);
  REQUIRE(Text{bytes, bytes + report.bytes}.is_utf8() == (~report.not_utf8 >= uint64_t(report.bytes)));
  check_rows(&report, bytes, cell_ends, row_ends, rows, 2, dialect.width, rows - 1);

  for (int number = 0; number < dialect.width; number++) {
    for (int row = 0; row < rows; row++)
      check_number(SplitRows{bytes, cell_ends, row_ends}.cell(row, number).trimmed());
    const ColumnPlan plan = {number, 0, dialect.format_size, ASKED[(seed / 5 + number) % 9], TYPE_UNKNOWN,
                             0,      0};
    read_column(bytes, size, cell_ends, row_ends, rows, dialect, format, plan);
  }
  return 0;
}
