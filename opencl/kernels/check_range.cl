typedef struct {
  Index subject;
} Shape;

BODY void check_range(const Shape s, const Worker worker, global const long* x,
                      global const long* low, global const long* high, global long* y,
                      global Status* status) {
  FOR_EACH(i) {
    if (x[i] < low[i] || x[i] > high[i]) {
      report(status, s.subject, words_of(x[i]), words_of(low[i]), words_of(high[i]));
    }
    y[i] = x[i];
  }
}
