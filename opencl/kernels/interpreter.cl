// Runs any elementwise program, one element per task, so that small calls need no build of their own.
//
// A register holds a float's bits, or an integer extended to 64 bits. The host supplies `apply`, made
// of the same expressions as the generated kernels. The table holds the loop counts; then for each
// input its Format and strides; then the Steps.
typedef struct {
  long bytes;
  long is_signed;
  long is_bool;
} Format;

typedef struct {
  long code;
  long operands[3];
  long alpha;
  long beta;
  Format result;
} Step;

typedef struct {
  Index rank;
  Index inputs;
  Index steps;
} Shape;

INLINE ulong extend(ulong bits, Format format) {
  if (format.is_bool) return bits & 1;
  const int unused = 64 - 8 * (int)format.bytes;
  if (format.is_signed) return as_ulong(as_long(bits << unused) >> unused);
  return (bits << unused) >> unused;
}

INLINE ulong read_element(global const void* p, long offset, Format format) {
  if (format.is_bool) return ((global const uchar*)p)[offset] != 0;
  if (format.bytes == 1) return ((global const uchar*)p)[offset];
  if (format.bytes == 2) return ((global const ushort*)p)[offset];
  if (format.bytes == 4) return ((global const uint*)p)[offset];
  return ((global const ulong*)p)[offset];
}

INLINE void write_element(ulong bits, global void* p, long offset, long bytes) {
  if (bytes == 1) ((global uchar*)p)[offset] = (uchar)bits;
  if (bytes == 2) ((global ushort*)p)[offset] = (ushort)bits;
  if (bytes == 4) ((global uint*)p)[offset] = (uint)bits;
  if (bytes == 8) ((global ulong*)p)[offset] = bits;
}

#define INPUT(i) global const void* x##i

BODY void interpret(const Shape s, const Worker worker, global const long* table, global void* y,
                    INPUT(0), INPUT(1), INPUT(2), INPUT(3), INPUT(4), INPUT(5), INPUT(6),
                    INPUT(7), INPUT(8), INPUT(9), INPUT(10), INPUT(11)) {
  global const void* inputs[] = {x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11};
  FOR_EACH(task) {
    Index position[8];
    Index rest = task;
    NO_UNROLL for (Index axis = 0; axis < s.rank; ++axis) position[axis] = take(&rest, table[axis]);

    ulong registers[REGISTERS];
    global const long* next = table + s.rank;
    NO_UNROLL for (Index i = 0; i < s.inputs; ++i) {
      const Format format = *(global const Format*)next;
      next += sizeof(Format) / sizeof(long);
      long offset = 0;
      NO_UNROLL for (Index axis = 0; axis < s.rank; ++axis) offset += position[axis] * *next++;
      registers[i] = extend(read_element(inputs[i], offset, format), format);
    }

    global const Step* steps = (global const Step*)next;
    NO_UNROLL for (Index i = 0; i < s.steps; ++i) {
      global const Step* now = steps + i;
      const ulong result = apply((int)now->code, registers[now->operands[0]],
                                 registers[now->operands[1]], registers[now->operands[2]],
                                 as_float((uint)now->alpha), as_float((uint)now->beta));
      registers[s.inputs + i] = extend(result, now->result);
    }
    write_element(registers[s.inputs + s.steps - 1], y, task, steps[s.steps - 1].result.bytes);
  }
}
