#include "compute/teams.h"

#include "kernels/parameters.h"

enum {
  USUALLY_HELD = 16, // elements of a row, in a thread's registers
  MOST_HELD = 32,    // if they are narrow, or the row is long
  MOST_PACKETS_HELD = 8,
  SMALLEST_TEAM = 8, // for single elements; the stores of fewer threads would fill too little of a sector
  LONGEST_HELD = LARGEST_TEAM * USUALLY_HELD,
  LONGEST_REREAD = 1 << 17, // the rows in flight stay in the L2 cache
  ENOUGH_LONG_ROWS = 128,   // to fill a GPU with a block each
  LONGEST_COLUMN = 128,     // for a thread alone
  ENOUGH_COLUMNS = 1 << 14, // to fill it with a thread each
  LONGEST_SHORT_ROW = 4096,
  // A thread reduces so many bytes in packets, and twice that otherwise. These are the fastest on an H100.
  BYTES_REDUCED = 64,
  FEWEST_REDUCED = 8, // elements, which keeps a team within a block
  SHORTEST_VECTORISED = 32,
  FEW_ELEMENTS = 1 << 16, // a launch takes longer than reading them in any order
};

// Neighbouring threads then take neighbouring columns, and so read neighbouring elements.
static bool suits_single_threads(int64_t rows, int64_t length, bool are_last) {
  return !are_last && (length <= USUALLY_HELD || (length <= LONGEST_COLUMN && rows >= ENOUGH_COLUMNS));
}

bool rows_fit_blocks(int64_t rows, int64_t length, bool are_last, bool in_loops) {
  if (!in_loops && suits_single_threads(rows, length, are_last)) return true;
  if (in_loops && length < SHORTEST_VECTORISED) are_last = false; // a sweep goes across such rows
  if (length <= LONGEST_HELD) return are_last || rows * length <= FEW_ELEMENTS;
  return are_last && length <= LONGEST_REREAD && rows >= ENOUGH_LONG_ROWS;
}

static int64_t power_of_two_from(int64_t least) {
  int64_t power = 1;
  while (power < least) power *= 2;
  return power;
}

// The smallest team that can hold a row spends the least on exchanges.
static int64_t team_for(int64_t packets, int packet, int64_t held) {
  int64_t smallest = min64(max64(SMALLEST_TEAM / packet, 2), ceil_div(packets, TURN_STEP(packet)));
  int64_t team = max64(ceil_div(packets, held / packet), smallest);
  return team > WARP_THREADS ? min64(round_up(team, WARP_THREADS), LARGEST_TEAM) : power_of_two_from(team);
}

bool rows_are_few(const Variant *variant) {
  return variant->kept.size * variant->reduced.size <= FEW_ELEMENTS;
}

bool has_short_rows(const Operands *operands, const Variant *variant) {
  bool has_lanes = operands->list[operands->inputs].view.layout.dtype.lanes > 1;
  return !variant->in_loops && !variant->across && !has_lanes && variant->depth == 1 &&
         variant->reduced.count == 1 && variant->reduced.size <= LONGEST_SHORT_ROW && !rows_are_few(variant);
}

void choose_team(Variant *variant, int whole_packet, bool are_last) {
  if (rows_are_few(variant)) {
    variant->team = (int)min64(power_of_two_from(ceil_div(variant->reduced.size, 2)), KERNEL_THREADS);
    return;
  }
  int packet = variant->packet;
  int64_t packets = variant->reduced.size / packet,
          most = min64(MOST_HELD, (int64_t)MOST_PACKETS_HELD * whole_packet);
  if (variant->depth > 1) most = TURN_STEP(1); // each element is a whole inner axis
  int64_t held = whole_packet > 4 ? most : min64(USUALLY_HELD, most);
  bool is_alone = suits_single_threads(variant->kept.size, variant->reduced.size, are_last);
  variant->team = is_alone ? 1 : (int)team_for(packets, packet, held);
  int64_t turns = round_up(ceil_div(packets, variant->team), TURN_STEP(packet));
  variant->turns = turns * packet <= most ? (int)turns : 0;
}

// No thread stores along the row, so a team may be as small as one thread.
void choose_reducing_team(Variant *variant, int element_bytes) {
  int packet = variant->packet;
  // A row that starts inside a packet may end in one more.
  int64_t packets = (variant->reduced.size + (variant->word_input >= 0 ? 2 * (packet - 1) : 0)) / packet;
  bool has_packets = packet > 1 && variant->word_input < 0;
  int64_t held = max64((has_packets ? BYTES_REDUCED : 2 * BYTES_REDUCED) / element_bytes, FEWEST_REDUCED);
  if (variant->word_input < 0) held = min64(held, max64(MOST_HELD, 4 * (int64_t)packet));
  int64_t team = ceil_div(packets, ceil_div(held, packet));
  variant->team = (int)(team > WARP_THREADS ? round_up(team, WARP_THREADS) : power_of_two_from(team));
  variant->turns = (int)round_up(ceil_div(packets, variant->team), TURN_STEP(packet));
}
