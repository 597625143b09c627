// One pass of a merge sort of a scatter's targets. Each finds its own place, by its rank in the
// neighbouring run. The first pass reads the indices, and puts a wrong one at position -1.
INLINE Target target_of(const Shape* s, global const int* indices, Index i, global Status* status) {
  const Target target = {position_of(s, indices, i, 1, status), i};
  return target;
}

BODY void sort_updates(const Shape s, const Worker worker, global const int* indices,
                       global const Target* runs, global Target* merged, global Status* status) {
  FOR_EACH(i) {
    const Index run = i / s.block;
    const Index first = smaller((run ^ 1) * s.block, s.count);
    const Index end = smaller(first + s.block, s.count);
    const Target own = s.block == 1 ? target_of(&s, indices, i, status) : runs[i];
    Index before = 0;
    if (s.block > 1) {
      before = rank_among(runs, first, end, own) - first;
    } else if (first < end) {
      before = precedes(target_of(&s, indices, first, status), own);
    }
    merged[i - (run & 1) * s.block + before] = own;
  }
}
