// QuantizedConv where each channel is a group. A task is `block` channels of one pixel.
BODY void quantized_depthwise(const Shape s, const Worker worker, OPERANDS) {
  const Output out = {offsets, scales, biases, last, y};
  const int zero = as_char((uchar)(*x_zero ^ s.flip));
  const Index pitch = ceil_div(s.in_channels, VEC) * VEC;
  FOR_EACH(task) {
    Index pixel = task;
    const Index first = take(&pixel, ceil_div(s.in_channels, s.block)) * s.block;
    const Corner corner = corner_of(&s, pixel);
    for (Index c = first; c < smaller(first + s.block, s.in_channels); c += VEC) {
      Ints sums = (Ints)(0);
      for (Index u = 0; u < s.vertical.taps; ++u) {
        for (Index v = 0; v < s.horizontal.taps; ++v) {
          const Index offset = tap_offset(&s, corner, u, v);
          if (offset < 0) continue;
          sums += (load_bytes(x + offset + c, s.in_channels - c, s.flip) - zero) *
                  *(global const Ints*)(w + (u * s.horizontal.taps + v) * pitch + c);
        }
      }
      finish(&s, &out, sums, pixel, c, s.in_channels - c);
    }
  }
}
