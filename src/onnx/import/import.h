// Reads ONNX files into programs.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/ir/custom_ops.h"
#include "src/ir/program.h"
#include "src/os/allocator.h"

namespace weft::onnx {

struct ImportOptions {
  std::shared_ptr<Allocator> allocator;  // for every tensor that is read
  CustomOps* custom_ops = nullptr;
  std::optional<std::string> external_data_folder;  // for a model in memory
  std::vector<std::string> output_names;            // if any: in place of the graph's outputs
  std::vector<std::string> fed_initializers;        // inputs, after the graph's own
  bool last_logits_only = false;
};

// Large weights become constants that are read from the open file when they are needed.
Program import_file(const std::string& path, const ImportOptions& options);
// Copies what it keeps.
Program import_memory(std::span<const std::byte> data, const ImportOptions& options);
// Reads weights from the buffer when they are needed, and uses them in place where it can.
Program import_borrowed(const BufferPtr& data, const ImportOptions& options);

struct OpCall {
  std::string op;  // as weft_call takes it
  std::vector<bool> has_input;
  std::vector<HostAttribute> attributes;
  size_t output_count = 0;
};
// Its inputs are those that the call has.
Program import_call(OpCall&& call, const ImportOptions& options);

// A serialised TensorProto, as a row-major host tensor.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};
NamedTensor parse_tensor(std::span<const std::byte> data, Allocator& allocator);

}  // namespace weft::onnx
