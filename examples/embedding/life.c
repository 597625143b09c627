/* An eager loop in flat memory: Conway's Game of Life on a torus, for as many generations as asked.
 * Prints where a glider has got to, and the most memory that its tensors took. */
#include "check.h"

enum { SIDE = 32 };

static weft_tensor* next_generation(weft_scope* s, const weft_tensor* cells) {
  const int64_t border[8] = {0, 0, 1, 1, 1, 1, 0, 0};
  /* A neighbour counts 1 and the cell itself 0.5, so it lives on with a sum from 2.5 to 3.5. */
  const float weights[9] = {1, 1, 1, 1, 0.5F, 1, 1, 1, 1};
  weft_tensor* filter =
      weft_constant(s, WEFT_F32, (const int64_t[]){3, 3, 1, 1}, 4, NULL, weights, sizeof weights);
  weft_tensor* sums =
      weft_conv2d(s, weft_pad(s, cells, border, 4, WEFT_PAD_WRAP, NULL), filter, NULL, NULL);
  weft_tensor* gap = weft_binary(s, WEFT_SQUARED_DIFFERENCE, sums, weft_scalar(s, WEFT_F32, 3));
  return weft_cast(s, weft_binary(s, WEFT_LESS, gap, weft_scalar(s, WEFT_F32, 0.5)), WEFT_F32);
}

int main(int argc, char** argv) {
  float board[SIDE][SIDE] = {{0, 1, 0}, {0, 0, 1}, {1, 1, 1}};
  const int64_t shape[4] = {1, SIDE, SIDE, 1};
  weft_context* context;
  weft_scope* s;
  weft_tensor* cells;
  check(weft_context_create(NULL, &context));
  check(weft_scope_create(context, &s));
  check(weft_tensor_create(context, WEFT_F32, shape, 4, board, sizeof board, &cells));

  for (long long left = argc > 1 ? atoll(argv[1]) : 100; left > 0; --left) {
    weft_tensor* next = weft_tensor_retain(next_generation(s, cells));
    check(weft_scope_error(s));
    weft_scope_reset(s); /* frees every result but the retained one */
    weft_tensor_release(cells);
    cells = next;
  }

  weft_context_info info = {.struct_size = sizeof info};
  check(weft_context_get_info(context, &info));
  check(weft_tensor_read(cells, board, sizeof board));
  for (int y = 0; y < SIDE; ++y) {
    for (int x = 0; x < SIDE; ++x) putchar(board[y][x] > 0 ? '#' : '.');
    putchar('\n');
  }
  printf("at most %llu bytes\n", (unsigned long long)info.peak_bytes);
  weft_tensor_release(cells);
  weft_scope_release(s);
  weft_context_release(context);
  return 0;
}
