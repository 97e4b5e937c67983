// Chooses the box of a tiled copy, and lays it out in shared memory.
#include "backend/gpu/plan.h"

#include <string.h>

enum {
  WARP = 32,
  PADDINGS = 4,
  POSITION_COST = 30,        // instructions to find where a thread starts
  LONG_RUN = 2048,           // bytes; ragged ends matter little from here on
  MAX_SHARED = 48 * 1024,    // what a block may have without opting in
  RESERVED_SHARED = 1024,    // the driver's, for each block
  LEAST_RESIDENT_BLOCKS = 4, // on a multiprocessor, so that some load while others store
  NEAR_TILES = 400,          // what one of them reads stays in the cache while this many go by
  BAND_TILES = 128,
};

// The source or the destination.
typedef struct {
  int size, count;
  int order[MAX_NEST_AXES]; // the axes along which it moves, fastest first
  int64_t strides[MAX_NEST_AXES];
  int64_t gap; // unused bytes that a run may cross
  uintptr_t address;

  // The rest follows from the box.
  int run_axes; // how many of `order` make up a run
  int64_t low, high, chunks, runs, bytes;
  int shared[MAX_NEST_AXES]; // strides in shared memory
} Side;

typedef struct {
  int ndim;
  int64_t extents[MAX_NEST_AXES], box[MAX_NEST_AXES];
  int overlapped;  // the axis along which tiles overlap, or -1
  int64_t overlap; // in elements
  int64_t budget;  // of shared memory, before padding
  Side dst, src;
} Tiling;

static void describe_side(Side *side, const Copy *copy, bool source) {
  const LoopNest *nest = &copy->nest;
  *side = (Side){.size = source ? copy->src_size : copy->dst_size,
                 .gap = source ? SECTOR : 0,
                 .address = source ? (uintptr_t)nest->src : (uintptr_t)nest->dst};
  for (int axis = 0; axis < nest->ndim; axis++) {
    int64_t stride = side->strides[axis] = source ? nest->axes[axis].src : nest->axes[axis].dst;
    if (stride == 0) continue;
    int at = side->count++;
    for (; at > 0 && abs64(side->strides[side->order[at - 1]]) > abs64(stride); at--)
      side->order[at] = side->order[at - 1];
    side->order[at] = axis;
  }
}

static bool is_whole(const Tiling *tiling, int axis) { return tiling->box[axis] == tiling->extents[axis]; }

static int64_t advance(const Tiling *tiling, int axis) {
  return tiling->box[axis] - (axis == tiling->overlapped ? tiling->overlap : 0);
}

// Finds the runs, and returns the axis that would lengthen them, or -1.
static int find_runs(Side *side, const Tiling *tiling) {
  side->low = 0;
  side->high = side->size;
  for (side->run_axes = 0; side->run_axes < side->count;) {
    int axis = side->order[side->run_axes];
    int64_t stride = side->strides[axis], length = side->high - side->low;
    if (abs64(stride) > length + side->gap || (!side->gap && stride != length)) break;
    if (tiling->box[axis] == 1) return axis;
    *(stride < 0 ? &side->low : &side->high) += (tiling->box[axis] - 1) * stride;
    side->run_axes++;
    if (!is_whole(tiling, axis)) return axis;
  }
  return -1;
}

static void lay_out(Side *side, const Tiling *tiling, int padding) {
  find_runs(side, tiling);
  uint64_t bits = 0;
  for (int i = 0; i < side->count; i++) {
    int axis = side->order[i];
    if (i >= side->run_axes)
      bits |= (uint64_t)side->strides[axis];
    else if (!is_whole(tiling, axis))
      bits |= (uint64_t)(side->strides[axis] * advance(tiling, axis));
  }
  int common = common_alignment(bits, CHUNK_BYTES);
  int64_t lead = (int64_t)((side->address + (uintptr_t)side->low) % (uintptr_t)common) + CHUNK_BYTES - common;
  side->chunks = ceil_div(lead + side->high - side->low, CHUNK_BYTES);
  side->runs = 1;

  // An odd number of chunks from one run to the next spreads a column over the banks.
  int64_t covered = side->chunks * CHUNK_BYTES;
  for (int i = 0; i < side->count; i++) {
    int axis = side->order[i];
    side->shared[axis] = i < side->run_axes ? (int)side->strides[axis] : 0;
    if (i < side->run_axes || tiling->box[axis] == 1) continue;
    int64_t chunks = ceil_div(covered, CHUNK_BYTES);
    if (side->runs == 1) chunks = (chunks | 1) + padding;
    int64_t pitch = chunks * CHUNK_BYTES + (side->strides[axis] & (CHUNK_BYTES - 1));
    side->shared[axis] = (int)pitch;
    covered = pitch * tiling->box[axis];
    side->runs *= tiling->box[axis];
  }
  side->bytes = round_up(covered, CHUNK_BYTES) + 2 * (int64_t)CHUNK_BYTES;
}

static int64_t shared_bytes(Tiling *tiling) {
  lay_out(&tiling->dst, tiling, 0);
  lay_out(&tiling->src, tiling, 0);
  return tiling->dst.bytes + tiling->src.bytes;
}

static bool grow(Tiling *tiling, int axis, int64_t more) {
  int64_t before = tiling->box[axis];
  tiling->box[axis] = min64(before + more, tiling->extents[axis]);
  if (shared_bytes(tiling) <= tiling->budget) return true;
  tiling->box[axis] = before;
  return false;
}

static bool double_along(Tiling *tiling, int axis) {
  return axis >= 0 && grow(tiling, axis, tiling->box[axis]);
}

// Whether runs of the destination can start inside a sector, whatever the box.
static bool has_ragged_runs(const Tiling *tiling) {
  const Side *dst = &tiling->dst;
  uint64_t bits = dst->address;
  for (int i = dst->run_axes; i < dst->count; i++)
    if (!(i == dst->run_axes && dst->strides[dst->order[i]] == dst->high))
      bits |= (uint64_t)dst->strides[dst->order[i]];
  return bits % SECTOR != 0;
}

// Lengthens the shorter runs until memory is full. Each side leaves at most one axis cut.
static void choose_box(Tiling *tiling, int dst_weight) {
  for (int axis = 0; axis < tiling->ndim; axis++) tiling->box[axis] = 1;
  for (;;) {
    int for_dst = find_runs(&tiling->dst, tiling), for_src = find_runs(&tiling->src, tiling);
    if (for_dst < 0 && for_src < 0) {
      for (for_dst = 0; is_whole(tiling, for_dst);)
        if (++for_dst == tiling->ndim) return;
    }
    bool dst_first = tiling->dst.high <= dst_weight * (tiling->src.high - tiling->src.low);
    if (!double_along(tiling, dst_first ? for_dst : for_src) &&
        !double_along(tiling, dst_first ? for_src : for_dst))
      return;
  }
}

// Overlaps tiles by a sector of the destination, if its runs need that and it adds little work.
// It fails if they are left to end inside sectors.
static bool choose_overlap(Tiling *tiling) {
  const Side *dst = &tiling->dst;
  int axis = find_runs(&tiling->dst, tiling);
  if (axis < 0 || dst->high > LONG_RUN) return true;
  if (!has_ragged_runs(tiling) && dst->high % SECTOR == 0) return true;
  int64_t overlap = ceil_div(SECTOR - dst->size, dst->strides[axis]);
  if (overlap * 4 > tiling->box[axis]) return false;
  tiling->overlapped = axis;
  tiling->overlap = overlap;
  return true;
}

// Shrinks a cut axis so that its last tile is nearly as full as the others.
static void even_out(Tiling *tiling) {
  int narrowest = (int)min64(tiling->dst.size, tiling->src.size);
  for (int axis = 0; axis < tiling->ndim; axis++) {
    if (is_whole(tiling, axis)) continue;
    int64_t step = advance(tiling, axis), extent = tiling->extents[axis];
    int64_t multiple = axis == tiling->overlapped ? 1 : common_alignment((uint64_t)step, SECTOR / narrowest);
    tiling->box[axis] -= step - round_up(ceil_div(extent, ceil_div(extent, step)), multiple);
  }
}

// Overlapping tiles are ragged anyway, so the source's runs may as well take the memory that is left.
static void stretch_source(Tiling *tiling) {
  int axis = find_runs(&tiling->src, tiling);
  if (tiling->overlapped < 0 || axis < 0 || axis == tiling->overlapped) return;
  for (int64_t more = tiling->box[axis] / 2, least = max64(more / 4, 1); more >= least; more /= 2)
    grow(tiling, axis, more);
  even_out(tiling);
}

static int64_t box_count(const Tiling *tiling) {
  int64_t count = 1;
  for (int axis = 0; axis < tiling->ndim; axis++) count *= tiling->box[axis];
  return count;
}

static bool is_worthwhile(const Tiling *tiling) {
  const Side *dst = &tiling->dst, *src = &tiling->src;
  int64_t loaded = src->runs * src->chunks * CHUNK_BYTES;
  return dst->high >= CHUNK_BYTES &&
         (src->high - src->low >= CHUNK_BYTES || loaded <= 3 * box_count(tiling) * src->size);
}

// The order in which threads take the elements of the box: `spacing` neighbours along the loop axis,
// either before or after the other axes.
typedef struct {
  int count, loop_axis, loop_digit;
  int axes[MAX_NEST_AXES];
  int64_t extents[MAX_NEST_AXES];
} Order;

// With `lead` neighbours along the loop axis first, or with 0 the loop axis last.
static Order make_order(const Tiling *tiling, int lead, bool as_source) {
  Order order = {0};
  for (int axis = 0; axis < tiling->ndim; axis++)
    if (tiling->box[axis] >= tiling->box[order.loop_axis]) order.loop_axis = axis;
  int64_t length = tiling->box[order.loop_axis], others = box_count(tiling) / length;
  int64_t spacing = max64(KERNEL_THREADS / others, max64(lead, 1));
  if (spacing > WARP) spacing -= spacing % 8;
  int first = order.count = lead > 0;
  for (int axis = 0; axis < tiling->ndim; axis++) {
    if (axis == order.loop_axis || tiling->box[axis] == 1) continue;
    int at = order.count++;
    for (; as_source && at > first &&
           abs64(tiling->src.strides[order.axes[at - 1]]) > abs64(tiling->src.strides[axis]);
         at--)
      order.axes[at] = order.axes[at - 1];
    order.axes[at] = axis;
  }
  order.loop_digit = lead ? 0 : order.count++;
  order.axes[order.loop_digit] = order.loop_axis;
  for (int i = 0; i < order.count; i++)
    order.extents[i] = i == order.loop_digit ? min64(spacing, length) : tiling->box[order.axes[i]];
  return order;
}

// How many passes the first warp's access takes: the most words that share a bank.
static int bank_passes(const Side *side, const Order *order) {
  int seen[WARP][WARP], counts[WARP] = {0}, digits[MAX_NEST_AXES] = {0}, passes = 1;
  int offset = 4 * MAX_SHARED, word_size = (int)max64(side->size, 4), banks = WARP * 4 / word_size;
  int shift = __builtin_ctz((unsigned)word_size);
  for (int lane = 0; lane < banks; lane++) {
    int word = offset >> shift, bank = word & (banks - 1), known = 0;
    while (known < counts[bank] && seen[bank][known] != word) known++;
    if (known == counts[bank]) seen[bank][counts[bank]++] = word;
    if (counts[bank] > passes) passes = counts[bank];
    for (int i = 0; i < order->count; i++) {
      offset += side->shared[order->axes[i]];
      if (++digits[i] < order->extents[i]) break;
      offset -= digits[i] * side->shared[order->axes[i]];
      digits[i] = 0;
    }
  }
  return passes;
}

// Pads the side for the fewest bank conflicts, and returns their cost.
static int choose_padding(Side *side, const Tiling *tiling, const Order *order) {
  lay_out(side, tiling, 0);
  int best = bank_passes(side, order);
  Side trial = *side;
  int64_t limit = side->bytes + side->bytes / 6;
  for (int padding = 1; padding < PADDINGS && best > 1 && side->runs > 1; padding++) {
    lay_out(&trial, tiling, padding);
    if (trial.bytes > limit) break;
    int passes = bank_passes(&trial, order);
    if (passes >= best) continue;
    best = passes;
    *side = trial;
  }
  return best * (int)max64(side->size, 4);
}

// Cost is in instruction slots for each element. Narrow elements are short of them, and get a longer search.
static Order choose_order(Tiling *tiling) {
  static const struct {
    int lead;
    bool as_source;
  } choices[] = {{0, false}, {4, false}, {0, true}, {2, false}, {8, false}, {4, true}};
  int count = min64(tiling->dst.size, tiling->src.size) <= 2 ? COUNT_OF(choices) : 2;
  Tiling trial = *tiling;
  Order best = {0};
  int64_t least = INT64_MAX;
  for (int i = 0; i < count; i++) {
    Order order = make_order(&trial, choices[i].lead, choices[i].as_source);
    int64_t cost = choose_padding(&trial.dst, &trial, &order) + choose_padding(&trial.src, &trial, &order) +
                   POSITION_COST * order.extents[order.loop_digit] / trial.box[order.loop_axis];
    if (cost >= least) continue;
    least = cost;
    best = order;
    *tiling = trial;
  }
  return best;
}

static void set_order(TileParameters *tile, const Tiling *tiling, const Order *order) {
  tile->positions = 1;
  tile->digit_count = order->count;
  tile->digits[1] = (Digit){divider(1), 0, 0};
  for (int i = 0; i < order->count; i++) {
    int axis = order->axes[i];
    tile->digits[i] = (Digit){divider(order->extents[i]), tiling->dst.shared[axis], tiling->src.shared[axis]};
    tile->positions *= (uint32_t)order->extents[i];
  }
  const Digit *loop = &tile->digits[order->loop_digit];
  tile->loop_digit = order->loop_digit;
  tile->loop_turns = (int)(tiling->box[order->loop_axis] / loop->extent.divisor);
  tile->loop_longer = (uint32_t)(tiling->box[order->loop_axis] % loop->extent.divisor);
  tile->loop_dst = loop->dst * (int)loop->extent.divisor;
  tile->loop_src = loop->src * (int)loop->extent.divisor;
}

static int64_t places_along(const Tiling *tiling, int axis) {
  return ceil_div(tiling->extents[axis], advance(tiling, axis));
}

// Numbers the cut axes in `cuts`, and gives the last of them.
static int set_cuts(TileParameters *tile, const Tiling *tiling, int *cuts) {
  int last = 0;
  for (int i = 0; i < 2; i++) tile->cut_extent[i] = tile->cut_tile[i] = 1;
  for (int axis = 0, count = 0; axis < tiling->ndim; axis++) {
    if (tiling->box[axis] == 1 || places_along(tiling, axis) == 1) continue;
    tile->cut_extent[count] = (int)tiling->extents[axis];
    tile->cut_tile[count] = (int)tiling->box[axis];
    cuts[last = axis] = ++count;
  }
  return last;
}

// Adds `places` places along the axis, each `spacing` tiles from the one before.
static void add_grid_axis(Plan *plan, const Tiling *tiling, const int *cuts, int axis, int64_t places,
                          int64_t spacing) {
  if (places == 1) return;
  int64_t step = spacing * advance(tiling, axis);
  GridAxis *added = &plan->tile.grid[plan->tile.grid_count++];
  *added =
      (GridAxis){step_of(places, step * tiling->dst.strides[axis], step * tiling->src.strides[axis]), {0}};
  if (cuts[axis]) added->along_cut[cuts[axis] - 1] = (int)step;
  plan->blocks *= (uint32_t)places;
}

// Tiles follow the destination's order. But neighbours along the source's cut axis share cache lines, so that
// axis comes before NEAR_TILES have gone by, and a long first axis is taken in bands.
static void set_grid(Plan *plan, const Tiling *tiling, const int *cuts, int last_cut) {
  int64_t band[MAX_NEST_AXES];
  plan->blocks = 1;
  plan->tile.grid_count = 0;
  for (int axis = 0; axis < tiling->ndim; axis++) {
    int64_t places = places_along(tiling, axis);
    if (axis == last_cut || (axis < last_cut && plan->blocks * places <= NEAR_TILES))
      band[axis] = places;
    else
      band[axis] = cuts[axis] ? ceil_div(places, ceil_div(places, BAND_TILES)) : 1;
    add_grid_axis(plan, tiling, cuts, axis, band[axis], 1);
  }
  for (int axis = 0; axis < tiling->ndim; axis++)
    add_grid_axis(plan, tiling, cuts, axis, ceil_div(places_along(tiling, axis), band[axis]), band[axis]);
  for (int i = plan->tile.grid_count; i < UNROLLED_GRID_AXES; i++)
    plan->tile.grid[i] = (GridAxis){step_of(1, 0, 0), {0}};
}

// Whether the bytes round a run of the source are read soon, by this tile or by one near it.
static bool has_dense_source(Tiling *tiling) {
  int axis = find_runs(&tiling->src, tiling);
  if (axis >= 0 && tiling->box[axis] == 1) return false;
  Tiling whole = *tiling;
  memcpy(whole.box, whole.extents, sizeof whole.box);
  find_runs(&whole.src, &whole);
  return whole.src.high - whole.src.low >= 2 * (int64_t)LONG_RUN;
}

static void set_side(TileSide *out, const Side *side, const Tiling *tiling, const int *cuts, int64_t start) {
  out->origin = (int)(start + round_up(-side->low, CHUNK_BYTES));
  out->low = (int)side->low;
  out->high = (int)side->high;
  out->cut = side->run_axes ? cuts[side->order[side->run_axes - 1]] : 0;
  out->cut_step = out->cut ? (int)side->strides[side->order[side->run_axes - 1]] : 0;
  out->chunks = divider(side->chunks);
  out->total_chunks = (uint32_t)(side->chunks * side->runs);
  out->axis_count = 0;
  out->axes[0] = (RunAxis){divider(1), 0, 0, 0};
  for (int i = side->run_axes; i < side->count; i++) {
    int axis = side->order[i];
    if (tiling->box[axis] > 1)
      out->axes[out->axis_count++] =
          (RunAxis){divider(tiling->box[axis]), cuts[axis], side->shared[axis], side->strides[axis]};
  }
}

bool plan_tile(const Copy *copy, int multiprocessor_shared_bytes, Plan *plan) {
  const LoopNest *nest = &copy->nest;
  if (nest->axes[0].dst != copy->dst_size) return false;
  int64_t most = min64(multiprocessor_shared_bytes / LEAST_RESIDENT_BLOCKS - RESERVED_SHARED, MAX_SHARED);
  Tiling tiling = {.ndim = nest->ndim, .overlapped = -1, .budget = most * 5 / 6};
  for (int axis = 0; axis < nest->ndim; axis++) tiling.extents[axis] = nest->axes[axis].extent;
  describe_side(&tiling.dst, copy, false);
  describe_side(&tiling.src, copy, true);
  choose_box(&tiling, 1);
  if (!choose_overlap(&tiling)) { // then longer runs, to have fewer ends
    choose_box(&tiling, 4);
    choose_overlap(&tiling);
  }
  even_out(&tiling);
  stretch_source(&tiling);
  Order order = choose_order(&tiling);
  int64_t bytes = tiling.dst.bytes + tiling.src.bytes;
  if (bytes > most || !is_worthwhile(&tiling)) return false;

  TileParameters *tile = &plan->tile;
  int cuts[MAX_NEST_AXES] = {0};
  plan->kernel = copy_converts(copy) ? (KernelName){FAMILY_TILE, "tile_convert", {0}}
                                     : (KernelName){FAMILY_TILE, "tile", {copy->dst_size}};
  set_grid(plan, &tiling, cuts, set_cuts(tile, &tiling, cuts));
  tile->reads_ahead = has_dense_source(&tiling);
  plan->shared_bytes = (uint32_t)bytes;
  tile->dst = nest->dst;
  tile->src = nest->src;
  tile->types = (Types){(uint8_t)copy->dst_type, (uint8_t)copy->src_type};
  int along = tiling.overlapped;
  tile->sector_mask = along < 0 ? 0 : SECTOR - 1;
  tile->advance_bytes =
      (int)(along < 0 ? tiling.dst.high : advance(&tiling, along) * tiling.dst.strides[along]);
  set_order(tile, &tiling, &order);
  set_side(&tile->load, &tiling.src, &tiling, cuts, 0);
  set_side(&tile->store, &tiling.dst, &tiling, cuts, tiling.src.bytes);
  return true;
}
