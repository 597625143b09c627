#include "src/ops/einsum.h"

#include <algorithm>
#include <array>

#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// The axes that an ellipsis stands for get the last of these labels, so that they align right.
constexpr std::string_view kEllipsisLabels = "01234567";

using Extents = std::array<int64_t, 128>;  // by label

struct Operand {
  Value value;
  std::string labels;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool has(std::string_view labels, char label) { return labels.find(label) != std::string::npos; }

std::string parse_term(std::string_view equation, std::string term) {
  const size_t ellipsis = term.find("...");
  if (ellipsis != std::string::npos) term.erase(ellipsis, 2);
  for (size_t i = 0; i < term.size(); ++i) {
    if (!is_letter(term[i]) && i != ellipsis) invalid("einsum: cannot read ", Quoted{equation});
  }
  return term;
}

std::string expand(std::string term, size_t ellipsis_rank) {
  const size_t dot = term.find('.');
  if (dot == std::string::npos) return term;
  return term.replace(dot, 1, kEllipsisLabels.substr(kEllipsisLabels.size() - ellipsis_rank));
}

// The labels that are, or with `is_member` false are not, in `others`.
std::string filter(std::string_view labels, std::string_view others, bool is_member) {
  std::string result;
  for (const char label : labels) {
    if (has(others, label) == is_member) result += label;
  }
  return result;
}

Dims dims_of(std::string_view labels, const Extents& extents) {
  Dims dims;
  for (const char label : labels) dims.push_back(extents[static_cast<size_t>(label)]);
  return dims;
}

// `labels` must be the operand's own, in any order.
Value arrange(Builder& b, const Operand& operand, std::string_view labels) {
  Dims permutation;
  for (const char label : labels) {
    permutation.push_back(static_cast<int64_t>(operand.labels.find(label)));
  }
  return transpose(b, operand.value, permutation);
}

// Takes the diagonal for a repeated label, and drops axes of extent 1, which is how they broadcast.
Operand tidy(Builder& b, Operand x) {
  for (int axis = x.value.rank() - 1; axis >= 0; --axis) {
    int first = 0;
    while (x.labels[first] != x.labels[axis]) ++first;
    const int64_t extent = x.value.dim(axis);
    if (x.value.dim(first) != extent) {
      invalid("einsum: a repeated label needs equal extents, but the operand is ", x.value.dims());
    }
    if (extent == 1) {
      x.value = squeeze(b, x.value, axis);
    } else if (first != axis) {
      const Value square = merge_axes(b, move_axis(b, x.value, axis, first + 1), first, first + 2);
      x.value = slice(b, square, SliceRange{first, 0, INT64_MAX, extent + 1});
    } else {
      continue;
    }
    x.labels.erase(static_cast<size_t>(axis), 1);
  }
  return x;
}

Operand sum_all_but(Builder& b, const Operand& x, std::string_view kept) {
  AxisMask axes = 0;
  for (int axis = 0; axis < x.value.rank(); ++axis) {
    if (!has(kept, x.labels[axis])) axes |= axis_bit(axis);
  }
  return {reduce(b, ReduceOp::kSum, x.value, axes, false), filter(x.labels, kept, true)};
}

// Multiplies two operands, and sums over the labels that are not `kept`.
Operand contract(Builder& b, const Operand& first, const Operand& second, const std::string& kept,
                 const Extents& extents) {
  const Operand x = sum_all_but(b, first, kept + second.labels);
  const Operand y = sum_all_but(b, second, kept + x.labels);
  const std::string shared = filter(x.labels, y.labels, true);
  const std::string batch = filter(shared, kept, true);
  const std::string summed = filter(shared, kept, false);
  const std::string rows = filter(x.labels, shared, false);
  const std::string columns = filter(y.labels, shared, false);
  const auto as_matrices = [&](const Operand& operand, const std::string& down,
                               const std::string& across) {
    return reshape(b, arrange(b, operand, batch + down + across),
                   {dims_of(batch, extents).product(), dims_of(down, extents).product(),
                    dims_of(across, extents).product()});
  };
  const Value left = as_matrices(x, rows, summed);
  const Value right = as_matrices(y, summed, columns);
  const Value product = summed.empty() ? mul(b, left, right) : matmul(b, left, right);
  const std::string labels = batch + rows + columns;
  return {reshape(b, product, dims_of(labels, extents)), labels};
}

}  // namespace

EinsumEquation parse_einsum(std::string_view text) {
  std::string compact(text);
  std::erase(compact, ' ');
  const size_t arrow = compact.find("->");
  const std::string left = compact.substr(0, arrow);
  EinsumEquation equation;
  std::string used;
  for (size_t start = 0; start <= left.size();) {
    const size_t comma = std::min(left.find(',', start), left.size());
    used += equation.inputs.emplace_back(parse_term(text, left.substr(start, comma - start)));
    start = comma + 1;
  }
  if (arrow == std::string::npos) {
    // The ellipsis, then the letters that appear once, in order.
    for (char label = '.'; label <= 'z'; ++label) {
      const auto count = std::ranges::count(used, label);
      if (count == 1 || (count > 1 && label == '.')) equation.output += label;
    }
    return equation;
  }
  equation.output = parse_term(text, compact.substr(arrow + 2));
  for (const char label : equation.output) {
    if ((label == '.' || has(used, label)) && std::ranges::count(equation.output, label) == 1) {
      continue;
    }
    invalid("einsum: the output of ", Quoted{text}, " has a repeated or unknown label");
  }
  return equation;
}

Value einsum(Builder& b, const EinsumEquation& equation, std::span<const Value> operands) {
  if (operands.size() != equation.inputs.size()) {
    invalid("einsum: the equation has ", equation.inputs.size(), " terms, but there are ",
            operands.size(), " operands");
  }
  Extents extents;
  extents.fill(1);
  std::array<size_t, 128> last_user{};  // by label
  size_t ellipsis_rank = 0;
  std::vector<Operand> terms;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value& x = operands[i];
    const std::string& term = equation.inputs[i];
    require_same_dtype("einsum", operands[0], x);
    const int64_t spare = x.rank() - std::ranges::count_if(term, is_letter);
    if (spare < 0 || (spare > 0 && !has(term, '.'))) {
      invalid("einsum: term ", i, " does not have one label per axis of ", x.dims());
    }
    ellipsis_rank = std::max(ellipsis_rank, static_cast<size_t>(spare));
    terms.push_back(tidy(b, {widen(b, x), expand(term, static_cast<size_t>(spare))}));
    for (int axis = 0; axis < terms[i].value.rank(); ++axis) {
      const auto label = static_cast<unsigned char>(terms[i].labels[axis]);
      if (extents[label] != 1 && extents[label] != terms[i].value.dim(axis)) {
        invalid("einsum: operand ", i, ", ", x.dims(), ", disagrees with an earlier one's extent ",
                extents[label]);
      }
      extents[label] = terms[i].value.dim(axis);
      last_user[label] = i;
    }
  }
  const std::string output = expand(equation.output, ellipsis_rank);
  Operand result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string kept = output;
    for (size_t label = 0; label < last_user.size(); ++label) {
      if (last_user[label] > i) kept += static_cast<char>(label);
    }
    result = contract(b, result, terms[i], kept, extents);
  }
  result = sum_all_but(b, result, output);
  const Value ordered = arrange(b, result, filter(output, result.labels, true));
  return narrow(b, reshape(b, ordered, dims_of(output, extents)), operands[0].dtype());
}

}  // namespace weft::ops
