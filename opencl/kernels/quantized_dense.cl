// QuantizedConv from registers. A task runs one panel past `block` pixels, ROWS at a time.
//
// A panel is a row of its columns' sums, a row of their shifts, and then rows of words, each with a
// column's next four channels; a tap starts a new word. A weight is its byte plus the shift. Padding
// reads as the zero point. Without a dot product the sums are floats, which are exact for 1,024 terms.
#define PANEL (VECTORS * VEC)
#define FOR_EACH_ROW(i) UNROLL for (int i = 0; i < ROWS; ++i)
#define FOR_EACH_SUM(i, j) FOR_EACH_ROW(i) UNROLL for (int j = 0; j < VECTORS; ++j)

#if WANTS_DOTS && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define DOT(a, b) dot_4x8packed_ss_int(as_uint(a), as_uint(b))
#elif WANTS_DOTS && defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define DOT(a, b) arm_dot(as_char4(a), as_char4(b))
#endif

// A CPU widens many inputs at once, and takes each from memory.
#if CONTIGUOUS && !defined(DOT)
#define RUN 16
#else
#define RUN 4
#endif
typedef JOIN(uchar, RUN) Run;

typedef struct {
  Ints sums[ROWS][VECTORS];
  int inputs[ROWS];  // the sum of each row's, less their zero points
} Sums;

INLINE JOIN(char, RUN) load_run(const Shape* s, global const uchar* x, Index offset, Index k, Index end,
                                uchar padding) {
  global const uchar* p = x + offset + k;
  Run run = (Run)(padding);
  if (offset >= 0 && k + RUN <= end) {
    run = !CONTIGUOUS && (size_t)p % RUN == 0 ? *(global const Run*)p : JOIN(vload, RUN)(0, p);
  } else if (offset >= 0) {
    uchar values[RUN];
    JOIN(vstore, RUN)(run, 0, values);
    NO_UNROLL for (Index i = 0; i < end - k; ++i) values[i] = p[i];
    run = JOIN(vload, RUN)(0, values);
  }
  return JOIN(as_char, RUN)(run ^ (uchar)s->flip);
}

// Over at most 1,024 channels of one tap.
INLINE void accumulate(const Shape* s, Sums* tile, global const uchar* x, const Index offsets[ROWS],
                       global const Ints* w, Index k, Index end, uchar padding) {
  const int zero = as_char((uchar)(padding ^ s->flip));
#ifdef DOT
  for (; k < end; k += RUN) {
    int words[VECTORS][VEC];
    UNROLL for (int j = 0; j < VECTORS; ++j) VSTORE(w[k / 4 * VECTORS + j], 0, words[j]);
    FOR_EACH_ROW(i) {
      const char4 run = load_run(s, x, offsets[i], k, end, padding);
      if (SHIFTED) tile->inputs[i] += DOT(run, 0x01010101) - 4 * zero;
      UNROLL for (int j = 0; j < VECTORS; ++j) {
        int dots[VEC];
        UNROLL for (int lane = 0; lane < VEC; ++lane) dots[lane] = DOT(run, words[j][lane]);
        tile->sums[i][j] += VLOAD(0, dots);
      }
    }
  }
#else
  V parts[ROWS][VECTORS];
  JOIN(float, RUN) totals[ROWS];
  FOR_EACH_SUM(i, j) parts[i][j] = (V)(0);
  FOR_EACH_ROW(i) totals[i] = 0;
  for (; k < end; k += RUN) {
    float values[ROWS][RUN];
    FOR_EACH_ROW(i) {
      const JOIN(float, RUN) run = JOIN(convert_float, RUN)(load_run(s, x, offsets[i], k, end, padding));
      if (SHIFTED) totals[i] += run - (float)zero;
      JOIN(vstore, RUN)(run, 0, values[i]);
    }
    const int word_count = RUN == 4 ? 1 : ceil_div(smaller(RUN, end - k), 4);
    NO_UNROLL for (int word = 0; word < word_count; ++word) {
      UNROLL for (int byte = 0; byte < 4; ++byte) {
        UNROLL for (int j = 0; j < VECTORS; ++j) {
          const V weights = TO_FLOATS(w[(k / 4 + word) * VECTORS + j] << (24 - 8 * byte) >> 24);
          FOR_EACH_ROW(i) parts[i][j] = MUL_ADD((V)(values[i][4 * word + byte]), weights, parts[i][j]);
        }
      }
    }
  }
  FOR_EACH_SUM(i, j) tile->sums[i][j] += JOIN(convert_int, VEC)(parts[i][j]);
  FOR_EACH_ROW(i) {
    float lanes[RUN];
    JOIN(vstore, RUN)(totals[i], 0, lanes);
    UNROLL for (int lane = 0; SHIFTED && lane < RUN; ++lane) tile->inputs[i] += (int)lanes[lane];
  }
#endif
}

BODY void quantized_dense(const Shape s, const Worker worker, OPERANDS) {
  const Output out = {offsets, scales, biases, last, y};
  const uchar padding = *x_zero;
  const int zero = as_char((uchar)(padding ^ s.flip));
  const Index depth = s.in_channels / s.groups;
  const Index columns = s.out_channels / s.groups;
  const Index tap_words = ceil_div(depth, 4);
  const Index panels = ceil_div(columns, PANEL);
  FOR_EACH(task) {
    Index group = task;
    const Index number = take(&group, panels);
    const Index start = take(&group, ceil_div(s.pixels, s.block)) * s.block;
    const Index end = smaller(start + s.block, s.pixels);
    global const Ints* panel = (global const Ints*)w + (group * panels + number) * VECTORS *
                                                           (2 + s.vertical.taps * s.horizontal.taps * tap_words);
    for (Index first = start; first < end; first += ROWS) {
      Sums tile;
      Corner corners[ROWS];
      FOR_EACH_SUM(i, j) tile.sums[i][j] = -zero * panel[j];
      FOR_EACH_ROW(i) {
        tile.inputs[i] = 0;
        corners[i] = corner_of(&s, smaller(first + i, end - 1));
      }
      global const Ints* words = panel + 2 * VECTORS;
      for (Index u = 0; u < s.vertical.taps; ++u) {
        for (Index v = 0; v < s.horizontal.taps; ++v, words += tap_words * VECTORS) {
          Index taps[ROWS];
          FOR_EACH_ROW(i) taps[i] = tap_offset(&s, corners[i], u, v);
          for (Index k = 0; k < depth; k += 1024) {
            accumulate(&s, &tile, x + group * depth, taps, words, k, smaller(k + 1024, depth), padding);
          }
        }
      }
      Ints sums[ROWS][VECTORS];
      FOR_EACH_SUM(i, j) sums[i][j] = tile.sums[i][j] + (SHIFTED ? tile.inputs[i] * panel[VECTORS + j] : (Ints)(0));
      NO_UNROLL for (Index i = 0; i < smaller(ROWS, end - first); ++i) {
        NO_UNROLL for (Index j = 0, at = number * PANEL; j < VECTORS && at < columns; ++j, at += VEC) {
          finish(&s, &out, sums[i][j], first + i, group * columns + at, columns - at);
        }
      }
    }
  }
}
