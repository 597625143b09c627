// The queue's record of the first value that was out of range; see queue.cc. Its 64-bit numbers are
// pairs of words, which every device has.
typedef struct {
  int failed;
  int subject;
  int2 value;
  int2 low;
  int2 high;
} Status;

#if HAS_I64
typedef long Wide;
#else
typedef int Wide;
#endif

INLINE int2 words_of(Wide value) { return (int2)((int)value, (int)(value >> 16 >> 16)); }

// A number that does not fit becomes -1.
INLINE Wide wide_of(int2 words) {
#if HAS_I64
  return as_long(words);
#else
  return words.y == words.x >> 31 ? words.x : -1;
#endif
}

INLINE void report(global Status* status, Index subject, int2 value, int2 low, int2 high) {
  if (atomic_xchg(&status->failed, 1) != 0) return;
  status->subject = (int)subject;
  status->value = value;
  status->low = low;
  status->high = high;
}
