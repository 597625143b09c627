#include "src/cpu/product/pixels.h"

#include <algorithm>
#include <numeric>

namespace weft::cpu::dense {
namespace {

// Cuts `whole`, whose taps may lie outside [0, extent), into spans whose taps do not.
void add_clipped(const Span& whole, int64_t extent, std::vector<Span>& spans) {
  const int64_t gap = whole.tap_input_step;
  for (int64_t done = 0; done < whole.count;) {
    const int64_t at = whole.input.at(done);
    const int64_t first = at < 0 ? std::min(ceil_div(-at, gap), whole.taps) : 0;
    const int64_t end = at < extent ? std::min(ceil_div(extent - at, gap), whole.taps) : 0;
    // The span lasts until the tap before the first comes in, or the last goes out.
    int64_t count = whole.count - done;
    if (first > 0) count = std::min(count, ceil_div(-(at + (first - 1) * gap), whole.input.step));
    if (end > 0) {
      count = std::min(count, ceil_div(extent - (at + (end - 1) * gap), whole.input.step));
    }
    // Steps that are never taken are left at 0, since they may be large enough to overflow.
    Span span{.count = count, .taps = end - first};
    span.output = {whole.output.at(done), count > 1 ? whole.output.step : 0};
    if (span.taps > 0) {
      span.input = {at + first * gap, count > 1 ? whole.input.step : 0};
      span.tap = {whole.tap.at(first), span.taps > 1 ? whole.tap.step : 0};
      span.tap_input_step = span.taps > 1 ? gap : 0;
    }
    spans.push_back(span);
    done += count;
  }
}

int64_t total_count(const std::vector<Span>& spans) {
  int64_t count = 0;
  for (const Span& span : spans) count += span.count;
  return count;
}

// Fills the block's tables from the region's pixel `first` on.
void fill_block(const PixelGrid& grid, int64_t first, PixelBlock& block) {
  const Span& rows = *block.rows;
  const Span& columns = *block.columns;
  const int64_t input_step = columns.input.step * grid.input.column;
  const int64_t output_step = columns.output.step * grid.output.column;
  int64_t column = first % columns.count;
  int64_t row = first / columns.count % rows.count;
  int64_t image = first / columns.count / rows.count;
  for (int64_t done = 0; done < block.count; column = 0) {
    int64_t input = grid.input.offset(image, rows.input.at(row), columns.input.at(column));
    int64_t output = grid.output.offset(image, rows.output.at(row), columns.output.at(column));
    const int64_t end = std::min(block.count, done + columns.count - column);
    for (; done < end; ++done, input += input_step, output += output_step) {
      block.inputs[static_cast<size_t>(done)] = input;
      block.outputs[static_cast<size_t>(done)] = output;
    }
    if (++row == rows.count) {
      row = 0;
      ++image;
    }
  }
}

}  // namespace

std::vector<Span> forward_spans(const WindowAxis& axis, int64_t x_extent, int64_t y_extent) {
  std::vector<Span> spans;
  add_clipped({y_extent, {0, 1}, {-axis.pad_before, axis.stride}, axis.size, {0, 1}, axis.dilation},
              x_extent, spans);
  return spans;
}

std::vector<Span> backward_spans(const WindowAxis& axis, int64_t x_extent, int64_t y_extent) {
  // Tap u links position h of dx to (h + pad - u * dilation) / stride of dy, if that is whole. The
  // taps of one phase are `period` apart; taken last to first, they move forward through dy.
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t period = axis.stride / common;
  std::vector<Span> spans;
  for (int64_t phase = 0; phase < std::min(axis.stride, x_extent); ++phase) {
    const auto reach = [&](int64_t tap) { return phase + axis.pad_before - tap * axis.dilation; };
    int64_t last = axis.size - 1;
    while (last >= 0 && reach(last) % axis.stride != 0) --last;
    Span whole{ceil_div(x_extent - phase, axis.stride),
               {phase, axis.stride},
               {0, 1},
               0,
               {last, -period},
               axis.dilation / common};
    if (last >= 0) {
      whole.input.first = reach(last) / axis.stride;
      whole.taps = last / period + 1;
    }
    add_clipped(whole, y_extent, spans);
  }
  return spans;
}

PixelStrides pixel_strides(const TensorDesc& images) {
  const Dims& dims = images.dims;
  int64_t stride = dims[3];
  for (int axis = 0; axis < 3; ++axis) {
    if (dims[axis] > 1) stride = images.strides[axis];
  }
  return {dims[1] * dims[2] * stride, dims[2] * stride, stride};
}

PixelGrid PixelGrid::line(int64_t count, int64_t input_stride, int64_t output_stride) {
  return {1, {Span{}}, {Span{count, {0, 1}, {0, 1}}}, {0, 0, input_stride}, {0, 0, output_stride}};
}

int64_t PixelGrid::count() const { return images * total_count(rows) * total_count(columns); }

void PixelGrid::for_each_block(int64_t band, int64_t bands,
                               FunctionRef<void(const PixelBlock&)> visit) const {
  PixelBlock block;
  int64_t spare_units = 0;  // carried on, so that small regions go to different bands
  for (const Span& row_span : rows) {
    for (const Span& column_span : columns) {
      const int64_t count = images * row_span.count * column_span.count;
      const int64_t units = ceil_div(count, PixelBlock::kUnit);
      const int64_t whole_units = units / bands;
      const int64_t other_units = units % bands;
      const auto start_of = [&](int64_t index) {
        const int64_t unit = whole_units * index + (other_units * index + spare_units) / bands;
        return std::min(unit * PixelBlock::kUnit, count);
      };
      block.rows = &row_span;
      block.columns = &column_span;
      for (int64_t at = start_of(band), end = start_of(band + 1); at < end; at += block.count) {
        block.count = end - at <= PixelBlock::kMaxCount ? end - at : PixelBlock::kUsualCount;
        fill_block(*this, at, block);
        visit(block);
      }
      spare_units = (spare_units + other_units) % bands;
    }
  }
}

}  // namespace weft::cpu::dense
