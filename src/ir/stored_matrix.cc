#include "src/ir/stored_matrix.h"

#include <algorithm>

namespace weft {
namespace {

template <class Op>
const Op* made_by(const Constant& constant) {
  const auto* expression = std::get_if<Constant::Expression>(&constant.source);
  return expression != nullptr ? std::get_if<Op>(&expression->op) : nullptr;
}

const std::vector<ConstantPtr>& operands_of(const Constant& constant) {
  return std::get<Constant::Expression>(constant.source).inputs;
}

const Constant& without_reshapes(const Constant& constant) {
  return made_by<Reshape>(constant) ? without_reshapes(*operands_of(constant)[0]) : constant;
}

// Steps to the operand of a view, if that holds the same matrix or its transpose.
bool step_back(const Constant*& view, StoredMatrix& matrix) {
  if (const auto* transpose = made_by<Transpose>(*view)) {
    Dims sources;
    Dims extents;
    for (int axis = 0; axis < view->desc.rank(); ++axis) {
      if (view->desc.dims[axis] == 1) continue;
      sources.push_back(transpose->permutation[axis]);
      extents.push_back(view->desc.dims[axis]);
    }
    const bool moves = !std::ranges::is_sorted(sources);
    if (moves && extents != Dims{matrix.rows, matrix.columns}) return false;
    const Constant& operand = *operands_of(*view)[0];
    // A row is also a column, so take it as the operand has it.
    const bool turns =
        extents.size() == 1 && operand.desc.dims == Dims{matrix.columns, matrix.rows};
    if (moves || turns) {
      std::swap(matrix.rows, matrix.columns);
      matrix.is_transposed = !matrix.is_transposed;
    }
  } else if (!made_by<Reshape>(*view)) {
    return false;
  }
  view = operands_of(*view)[0].get();
  return true;
}

}  // namespace

std::optional<StoredMatrix> find_stored_matrix(const Constant& constant) {
  const Dims& dims = constant.desc.dims;
  if (constant.desc.dtype != DType::kF32 || dims.size() < 2 ||
      dims.product(0, dims.size() - 2) != 1) {
    return std::nullopt;
  }
  StoredMatrix matrix{.rows = dims[dims.size() - 2], .columns = dims.back()};
  const Constant* root = &constant;
  while (step_back(root, matrix)) {
  }
  const Decode* const encoding = made_by<Decode>(*root);
  if (encoding != nullptr && root->desc.dims == Dims{matrix.rows, matrix.columns}) {
    matrix.encoding = *encoding;
    matrix.key = hash_of(*encoding);
    for (const ConstantPtr& operand : operands_of(*root)) matrix.parts.push_back(operand.get());
  } else {
    matrix.parts.push_back(root);
  }
  matrix.key.add(matrix.rows).add(matrix.columns);
  for (const Constant* part : matrix.parts) matrix.key.add(without_reshapes(*part).key);
  return matrix;
}

}  // namespace weft
