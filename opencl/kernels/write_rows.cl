// WriteRows. A task is `block` elements along the last axis. Axes are listed from the innermost.
typedef struct {
  Index count;
  Index old_stride;  // in the cache or, in place, among the saved rows
  Index new_stride;
  Index y_stride;
} Axis;

typedef struct {
  Index held;
  Index count;  // of the new rows
  Index length;
  Index row_axis;
  Index batch_axis;
  Index block;
  Index wraps;
  Index subject;
  Axis axes[RANK];
} Shape;

// The offsets are those of row 0.
typedef struct {
  Index batch;
  Index row;
  Index elements;
  bool leads_batch;
  Index old_offset;
  Index new_offset;
  Index y_offset;
  Axis rows;
} Piece;

INLINE Piece piece_of(const Shape* s, Index task) {
  Piece piece = {0, 0, 0, true, 0, 0, 0, {0, 0, 0, 0}};
  UNROLL for (int i = 0; i < RANK; ++i) {
    const Axis axis = s->axes[i];
    const Index step = i == 0 ? s->block : 1;
    const Index at = take(&task, ceil_div(axis.count, step)) * step;
    if (i == 0) piece.elements = smaller(step, axis.count - at);
    if (i == s->batch_axis) piece.batch = at; else piece.leads_batch &= at == 0;
    if (i == s->row_axis) {
      piece.row = at;
      piece.rows = axis;
    } else {
      piece.old_offset += at * axis.old_stride;
      piece.new_offset += at * axis.new_stride;
      piece.y_offset += at * axis.y_stride;
    }
  }
  return piece;
}

// The row of the first new one, or -1.
INLINE Index start_of(const Shape* s, int2 words, Index held, Index length, global Status* status) {
  const Wide position = wide_of(words);
  const Wide highest = s->wraps ? ((Wide)1 << (8 * sizeof(Wide) - 2)) - 1 : smaller(held, length - s->count);
  if (position >= 0 && position <= highest) return s->wraps ? position % length : position;
  report(status, s->subject, words, words_of(0), words_of(highest));
  return -1;
}

INLINE Index row_after(const Shape* s, Index start, Index i) {
  return s->wraps ? (start + i) % s->length : start + i;
}

#define OLD(row) (p.old_offset + (row) * p.rows.old_stride + i * s.axes[0].old_stride)
#define NEW(row) (p.new_offset + (row) * p.rows.new_stride + i * s.axes[0].new_stride)
#define Y(row) (p.y_offset + (row) * p.rows.y_stride + i * s.axes[0].y_stride)
#define FOR_EACH_ELEMENT for (Index i = 0; i < p.elements; ++i)

BODY void write_rows(const Shape s, const Worker worker, global const T* cache, global const T* rows,
                     global const int2* positions, global T* y, global Status* status) {
  FOR_EACH(task) {
    const Piece p = piece_of(&s, task);
    const Index start = start_of(&s, positions[p.batch], s.held, s.length, status);
    const Index nth = p.row - start + (s.wraps && p.row < start ? s.length : 0);
    if (start >= 0 && nth >= 0 && nth < s.count) {
      FOR_EACH_ELEMENT y[Y(p.row)] = rows[NEW(nth)];
    } else {
      FOR_EACH_ELEMENT y[Y(p.row)] = p.row < s.held ? cache[OLD(p.row)] : (T)(0);
    }
  }
}

// `record` gets each batch's start, and the rows that the cache held.
BODY void write_in_place(const Shape s, const Worker worker, global const T* rows,
                         global const int2* positions, global const int2* lengths, global T* y,
                         global Wide* record, global T* saved, global Status* status) {
  const Index held = wide_of(lengths[0]);
  const Index length = wide_of(lengths[1]);
  FOR_EACH(task) {
    const Piece p = piece_of(&s, task);
    const Index start = start_of(&s, positions[p.batch], held, length, status);
    if (p.leads_batch) {
      record[2 * p.batch] = start;
      record[2 * p.batch + 1] = held;
    }
    if (start < 0) continue;
    const Index row = row_after(&s, start, p.row);
    if (p.row < s.count) {
      if (row < held) FOR_EACH_ELEMENT saved[OLD(p.row)] = y[Y(row)];
      FOR_EACH_ELEMENT y[Y(row)] = rows[NEW(p.row)];
    }
    for (Index blank = max(held, start + s.count) + p.row; blank < length; blank += p.rows.count) {
      FOR_EACH_ELEMENT y[Y(blank)] = (T)(0);
    }
  }
}

BODY void restore_rows(const Shape s, const Worker worker, global T* y, global const Wide* record,
                       global const T* saved) {
  FOR_EACH(task) {
    const Piece p = piece_of(&s, task);
    const Index start = record[2 * p.batch];
    const Index row = row_after(&s, start, p.row);
    if (start < 0 || p.row >= s.count || row >= record[2 * p.batch + 1]) continue;
    FOR_EACH_ELEMENT y[Y(row)] = saved[OLD(p.row)];
  }
}
