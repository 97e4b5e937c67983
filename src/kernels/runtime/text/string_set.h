// A hash set of strings, which gives each distinct one a number from 1, and a merge sort that puts them in
// byte order. Several columns share a set: each string has an owner, and strings of different owners differ.
//
// The table has open addressing. A slot is 0, a string's number, or while strings are being added the negated
// number of the candidate that claimed it. So adding takes three launches: candidates claim slots, those that
// won are copied into the set, and the others take the winners' numbers.
#pragma once

#include "text/text.h"
#include "warps.h"

namespace lua_cuda {
DEVICE uint32_t hash_of(Text text, int owner) {
  const auto mix = [](uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
  };
  uint64_t hash = uint64_t(owner) << 32 | text.size(), rest = 0;
  for (; text.size() >= 8; text.at += 8) hash = mix(mix(hash) ^ text.peek_word());
  for (; !text.is_empty(); text.at++) rest = rest << 8 | *text.at;
  return uint32_t(mix(mix(mix(hash) ^ rest)));
}

struct Strings {
  const uint8_t *bytes;
  const int64_t *spans;
  const uint16_t *owners; // null if there is one

  DEVICE Text text(int number) const { return text_of(bytes, spans[number - 1]); }
  DEVICE int owner(int number) const { return owners ? owners[number - 1] : 0; }
};

// Enters the strings from `first` to `last`, which the table lacks.
template <class = void>
__global__ void index_strings(int *table, uint32_t mask, const uint8_t *bytes, const int64_t *spans,
                              const uint16_t *owners, int first, int last) {
  const Strings set = {bytes, spans, owners};
  for_each_index(last - first + 1, [=](int64_t index) {
    const int number = first + int(index);
    uint32_t slot = hash_of(set.text(number), set.owner(number));
    while (atomicCAS(&table[slot & mask], 0, number) != 0) slot++;
  });
}

// Each owner has `rows` candidates in turn. One that is missing gets 0.
template <class = void>
__global__ void claim_slots(int *numbers, int *table, uint32_t mask, const uint8_t *bytes,
                            const int64_t *spans, const uint16_t *owners, const uint8_t *new_bytes,
                            const int64_t *new_spans, int count, int rows) {
  const Strings set = {bytes, spans, owners}, candidates = {new_bytes, new_spans, nullptr};
  for_each_index(count, [=](int64_t index) {
    const int own = int(index) + 1, owner = int(index) / rows;
    int held = 0;
    if (new_spans[index] != MISSING_SPAN) {
      const Text text = candidates.text(own);
      for (uint32_t slot = hash_of(text, owner);; slot++) {
        // A stale 0 costs only the atomic, and a slot never changes again within a launch.
        held = table[slot & mask];
        if (held == 0) held = atomicCAS(&table[slot & mask], 0, -own);
        if (held == 0) held = -own;
        if (held == -own) break;
        const int other_owner = held > 0 ? set.owner(held) : (-held - 1) / rows;
        if (other_owner == owner && text == (held > 0 ? set.text(held) : candidates.text(-held))) break;
      }
    }
    numbers[index] = held;
  });
}

// Adds each lane's amount to a total, with one atomic for the warp. Gives the total before the lane's own.
DEVICE uint64_t reserve(uint64_t *total, uint64_t amount) {
#ifdef LUA_CUDA_LOOPS
  return atomicAdd(total, amount);
#else
  uint64_t sum = amount, before = 0;
  for (int distance = 1; distance < WARP; distance *= 2) {
    const uint64_t earlier = from_earlier_lane(sum, distance);
    if (lane_rank() >= distance) sum += earlier;
  }
  if (lane_rank() == WARP - 1) before = atomicAdd(total, sum);
  return from_lane(before, WARP - 1) + sum - amount;
#endif
}

// `used` counts the set's strings and then its bytes, which have room for all the candidates.
template <class = void>
__global__ void adopt_strings(int *numbers, int *table, uint32_t mask, uint8_t *bytes, int64_t *spans,
                              uint16_t *owners, uint64_t *used, const uint8_t *new_bytes,
                              const int64_t *new_spans, int count, int rows) {
  for_each_index((int64_t(count) + WARP - 1) / WARP * WARP, [=](int64_t index) {
    const bool has_won = index < count && numbers[index] == -int(index + 1);
    if (in_all_lanes(!has_won)) return;
    const Text text = has_won ? text_of(new_bytes, new_spans[index]) : Text{};
    const int number = int(reserve(used, has_won)) + 1;
    const uint64_t offset = reserve(used + 1, text.size());
    if (!has_won) return;
    for (int i = 0; i < text.size(); i++) bytes[offset + i] = text.at[i];
    spans[number - 1] = span_of(offset, text.size());
    if (owners) owners[number - 1] = uint16_t(int(index) / rows);
    uint32_t slot = hash_of(text, int(index) / rows);
    while (table[slot & mask] != numbers[index]) slot++;
    table[slot & mask] = numbers[index] = number;
  });
}

template <class = void>
__global__ void follow_winners(int *numbers, int count) {
  for_each_index(count, [=](int64_t index) {
    if (numbers[index] < 0) numbers[index] = numbers[-numbers[index] - 1];
  });
}

// Gives each wanted string's number, 0 if it is missing, or -1 if the labels lack it. The first `sorted`
// labels are in byte order, and the table has the rest, or is null.
template <class = void>
__global__ void find_strings(int *numbers, const int *table, uint32_t mask, const uint8_t *bytes,
                             const int64_t *spans, int sorted, const uint8_t *wanted_bytes,
                             const int64_t *wanted_spans, int count) {
  const Strings labels = {bytes, spans, nullptr};
  for_each_index(count, [=](int64_t index) {
    int found = 0;
    if (wanted_spans[index] != MISSING_SPAN) {
      const Text text = text_of(wanted_bytes, wanted_spans[index]);
      int before = 0;
      for (int end = sorted; before < end;) {
        const int middle = before + (end - before) / 2;
        if (labels.text(middle + 1) < text)
          before = middle + 1;
        else
          end = middle;
      }
      found = before < sorted && labels.text(before + 1) == text ? before + 1 : -1;
      for (uint32_t slot = table ? hash_of(text, 0) : 0; table && found < 0 && table[slot & mask] != 0;
           slot++)
        if (labels.text(table[slot & mask]) == text) found = table[slot & mask];
    }
    numbers[index] = found;
  });
}

// The key has the owner, and the bytes that follow the prefix which all the owner's strings share. So most
// comparisons do not read the strings.
struct SortRecord {
  uint32_t high, low;
  int number;

  DEVICE uint64_t key() const { return uint64_t(high) << 32 | low; }
};

struct OwnerFacts {
  uint64_t prefix; // its length, as note_first keeps it
  int example;     // any of its strings
  int first, end;  // the range of its strings once they are sorted
  int unused;
};

template <class = void>
__global__ void measure_prefixes(void *all_facts, const uint8_t *bytes, const int64_t *spans,
                                 const uint16_t *owners, int count) {
  const Strings set = {bytes, spans, owners};
  for_each_index(count, [=](int64_t index) {
    const int own = int(index) + 1;
    OwnerFacts &facts = ((OwnerFacts *)all_facts)[set.owner(own)];
    int example = facts.example;
    if (example == 0) example = atomicCAS(&facts.example, 0, own);
    note_first(&facts.prefix, common_prefix(set.text(own), set.text(example == 0 ? own : example)));
  });
}

template <class = void>
__global__ void write_sort_records(void *records, const void *all_facts, const uint8_t *bytes,
                                   const int64_t *spans, const uint16_t *owners, int count, int owner_bits) {
  const Strings set = {bytes, spans, owners};
  for_each_index(count, [=](int64_t index) {
    const int own = int(index) + 1, owner = set.owner(own);
    Text text = set.text(own);
    text.at += ~((const OwnerFacts *)all_facts)[owner].prefix;
    uint64_t key = 0;
    for (int i = 0; i < 8; i++) key = key << 8 | (i < text.size() ? text.at[i] : 0);
    if (owner_bits > 0) key = uint64_t(owner) << (64 - owner_bits) | key >> owner_bits;
    ((SortRecord *)records)[index] = {uint32_t(key >> 32), uint32_t(key), own};
  });
}

// Merges each pair of sorted runs of `width`. A thread writes `Share` records, and finds where they start in
// the two runs by a binary search, which is the merge path method. With a Share of 0 it takes a whole pair.
template <int Share>
__global__ void merge_runs(void *merged, const void *runs, const uint8_t *bytes, const int64_t *spans,
                           int64_t count, int64_t width) {
  const Strings set = {bytes, spans, nullptr};
  const auto precedes = [=](const SortRecord &a, const SortRecord &b) {
    return a.key() != b.key() ? a.key() < b.key() : set.text(a.number) < set.text(b.number);
  };
  const int64_t share = Share == 0 ? 2 * width : Share;
  for_each_index((count + share - 1) / share, [=](int64_t thread) {
    const int64_t first = thread * share, start = first & -(2 * width), skipped = first - start;
    const SortRecord *left = (const SortRecord *)runs + start;
    const int64_t left_size = lesser(width, count - start),
                  right_size = lesser(width, count - start - left_size);
    const SortRecord *right = left + left_size;
    int64_t i = skipped - lesser(skipped, right_size);
    for (int64_t end = lesser(skipped, left_size); i < end;) {
      const int64_t middle = (i + end) / 2;
      if (precedes(left[middle], right[skipped - middle - 1]))
        i = middle + 1;
      else
        end = middle;
    }
    // The head of each run is held. One that has run out has any record.
    int64_t j = skipped - i;
    SortRecord from_left = left[i < left_size ? i : 0], from_right = left[j < right_size ? left_size + j : 0];
    const auto next = [&] {
      const bool takes_left = j >= right_size || (i < left_size && precedes(from_left, from_right));
      const SortRecord taken = takes_left ? from_left : from_right;
      const bool has_more = takes_left ? ++i < left_size : ++j < right_size;
      const SortRecord following = left[!has_more ? 0 : takes_left ? i : left_size + j];
      from_left = takes_left ? following : from_left;
      from_right = takes_left ? from_right : following;
      return taken;
    };
    SortRecord *out = (SortRecord *)merged + first;
    if constexpr (Share >= 4) {
      if (first + Share <= count) { // Whole sectors are much quicker to write.
        Neighbours<SortRecord, Share> records;
#pragma unroll
        for (SortRecord &record : records.items) record = next();
        *(decltype(records) *)out = records;
        return;
      }
    }
#pragma unroll 1
    for (int64_t k = 0; k < lesser(share, count - first); k++) out[k] = next();
  });
}

// Gives each string its place from 1, and each owner its range.
template <class = void>
__global__ void rank_strings(int *ranks, int64_t *sorted_spans, void *all_facts, const void *sorted,
                             const int64_t *spans, const uint16_t *owners, int count) {
  const Strings set = {nullptr, spans, owners};
  const SortRecord *records = (const SortRecord *)sorted;
  for_each_index(count, [=](int64_t place) {
    const int number = records[place].number, owner = set.owner(number);
    OwnerFacts &facts = ((OwnerFacts *)all_facts)[owner];
    ranks[number - 1] = int(place) + 1;
    sorted_spans[place] = spans[number - 1];
    if (place == 0 || set.owner(records[place - 1].number) != owner) facts.first = int(place);
    if (place + 1 == count || set.owner(records[place + 1].number) != owner) facts.end = int(place) + 1;
  });
}

// Turns the numbers that adding gave into positions among their owner's sorted strings.
template <class = void>
__global__ void renumber(int *numbers, const int *ranks, const void *all_facts, int64_t count, int rows) {
  for_each_index(count, [=](int64_t index) {
    if (numbers[index] != 0)
      numbers[index] = ranks[numbers[index] - 1] - ((const OwnerFacts *)all_facts)[index / rows].first;
  });
}
} // namespace lua_cuda
