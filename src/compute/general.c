#include "compute/general.h"

#include <string.h>

#include "base/convert.h"
#include "compute/launch.h"
#include "kernels/parameters.h"

_Static_assert(GENERAL_AXES == MAX_AXES + 1, "the arguments hold the axes of any layout");

void general_lane(Operands *scalars, const General *general, const Operands *operands, int lane) {
  scalars->inputs = operands->inputs;
  scalars->count = operands->count;
  scalars->inner_length = 1;
  for (int i = 0; i < operands->count; i++) {
    Operand *operand = &scalars->list[i];
    *operand = operands->list[i];
    DType *dtype = &operand->view.layout.dtype;
    int offset = lane % dtype->lanes * scalar_size(dtype->scalar);
    dtype->lanes = 1;
    operand->constant = (Element){{0}};
    if (i < operands->inputs && general->held[i] == UNUSED_INPUT) {
      operand->is_constant = true;
      dtype->scalar = I32;
    } else if (operand->is_constant) {
      const char *given = (const char *)&operands->list[i].constant + offset;
      convert_numbers((char *)&operand->constant, general->held[i], 0, given, dtype->scalar, 0, 1);
      dtype->scalar = general->held[i];
    } else {
      operand->view.layout.data += offset;
    }
  }
}

// Packets run along the reduced axes, or along the kept ones if there are none.
static Mode choose_mode(const Variant *variant, const Layout *layout, int i) {
  const AxisGroup *along = variant->reduced.count ? &variant->reduced : &variant->kept;
  int64_t size = dtype_size(layout->dtype), expected = size;
  uint64_t chunk = (uint64_t)min64(size * GENERAL_PACKET, CHUNK_BYTES), starts = (uintptr_t)layout->data;
  for (int axis = 0; variant->reduced.count && axis < variant->kept.count; axis++)
    starts |= (uint64_t)variant->kept.strides[axis][i];
  bool is_flat = starts % chunk == 0;
  for (int axis = 0; axis < along->count; expected *= along->extents[axis++]) {
    is_flat = is_flat && along->strides[axis][i] == expected;
    if (axis > 0) starts |= (uint64_t)along->strides[axis][i];
  }
  if (is_flat) return MODE_FLAT;
  bool in_one_row = along->count == 1 || along->extents[0] % GENERAL_PACKET == 0;
  return in_one_row && along->strides[0][i] == size && starts % chunk == 0 ? MODE_DENSE : MODE_GATHERED;
}

static GeneralOperand pack_operand(const Variant *variant, const Operand *operand, int i) {
  const Layout *layout = &operand->view.layout;
  GeneralOperand packed = {.scalar = layout->dtype.scalar, .size = (uint8_t)dtype_size(layout->dtype)};
  if (operand->is_constant) {
    packed.mode = MODE_CONSTANT;
    memcpy(packed.constant, &operand->constant, sizeof packed.constant);
    return packed;
  }
  packed.data = layout->data;
  packed.mode = (uint8_t)choose_mode(variant, layout, i);
  int64_t *stride = packed.strides;
  for (int axis = 0; axis < variant->kept.count; axis++) *stride++ = variant->kept.strides[axis][i];
  for (int axis = 0; axis < variant->reduced.count; axis++) *stride++ = variant->reduced.strides[axis][i];
  return packed;
}

void general_pack(GeneralArguments *arguments, const General *general, const Variant *variant,
                  const Operands *operands) {
  int64_t items = variant->reduced.size;
  *arguments = (GeneralArguments){
      .head = {.pass = {.length = items, .chunk = items, .splits = 1},
               .outputs = variant->kept.size,
               .items = items},
      .number = (uint8_t)general->number,
      .inputs = (uint8_t)operands->inputs,
      .kept = (uint8_t)variant->kept.count,
      .reduced = (uint8_t)variant->reduced.count,
      .packet_bits = (uint8_t)__builtin_ctz((unsigned)variant->packet),
      .wide = variant->wide,
      .across = variant->across,
      .by_rows = variant->team > 0,
      .in_words = variant->word_input >= 0,
      .result = pack_operand(variant, &operands->list[operands->inputs], operands->inputs)};
  put_axes(put_axes(arguments->axes, &variant->kept, variant->wide), &variant->reduced, variant->wide);
  for (int i = 0; i < operands->inputs; i++) {
    arguments->operands[i] = pack_operand(variant, &operands->list[i], i);
    arguments->operands[i].held = general->held[i];
  }
  if (!arguments->in_words) return;
  // The kernel wants only where each row starts within a word. A call plan's key keeps that as it is.
  GeneralOperand *in_words = &arguments->operands[GENERAL_INPUTS - 1];
  in_words->data = (char *)variant->word_start;
  for (int axis = 0; axis < variant->kept.count; axis++)
    in_words->strides[axis] = variant->kept.strides[axis][variant->word_input];
}
