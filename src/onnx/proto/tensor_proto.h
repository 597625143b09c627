// ONNX's stored tensors: their headers, and their values as constants.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/ir/constant.h"
#include "src/onnx/proto/wire.h"
#include "src/os/allocator.h"

namespace weft::onnx {

// For a value of TensorProto.DataType.
std::optional<DType> find_dtype(int64_t data_type);
// Fails with Code::kUnsupported, naming the type, if weft has none like it.
DType to_dtype(int64_t data_type);

struct SparseData;

// A TensorProto without its values, which stay in the source.
struct TensorProto {
  std::string name;
  int64_t data_type = 0;
  std::vector<int64_t> dims;
  Parts message;
  std::optional<ByteRange> raw_data;
  int64_t listed_bytes = 0;                  // in the typed fields, such as float_data
  std::shared_ptr<const SparseData> sparse;  // if set, it holds the values

  bool is_external = false;
  std::string location;
  int64_t external_offset = 0;
  int64_t external_bytes = 0;  // 0 stands for the whole tensor
};

// The elements of a sparse tensor that are not zero.
struct SparseData {
  TensorProto values;
  TensorProto indices;  // for each value, a row-major position or a row of coordinates
};

TensorProto read_tensor_header(Message message);

// Reads the values of a tensor that is not external, as a row-major host tensor.
Tensor read_tensor(const TensorProto& proto, const Source& source, Allocator& allocator);

// Empty unless the tensor holds text.
std::vector<std::string> read_strings(const TensorProto& proto, const Source& source);

// Of a constant that a TensorStore made.
Tensor values_of(const Constant& stored);

// Loads integers of 4 or 2 bits as i8 or u8, which stand in for them.
struct NarrowIntegers {
  int64_t data_type;
  int bits;
  TensorDesc desc;
  ConstantPtr bytes;  // as the file has them, the low bits first
  std::shared_ptr<Allocator> allocator;

  Tensor operator()() const;
};
// Null unless that is how the constant is loaded.
const NarrowIntegers* narrow_integers_of(const ConstantPtr& constant);

// Makes constants of one model's tensors. Large ones in a lasting source are read only when they
// are needed.
class TensorStore {
 public:
  TensorStore(SourcePtr source, ExternalFiles external_files, std::shared_ptr<Allocator> allocator)
      : source_(std::move(source)),
        external_files_(std::move(external_files)),
        allocator_(std::move(allocator)) {}

  // The same constant each time for one `proto`.
  ConstantPtr constant(const TensorProto& proto);
  // The same, but it may hold NarrowIntegers.
  ConstantPtr initializer(const TensorProto& proto);
  ConstantPtr constant(DType dtype, const Dims& dims, const void* data);
  // A header for which `constant` gives these values.
  std::shared_ptr<const TensorProto> adopt(Tensor values);

 private:
  ConstantPtr sparse_constant(const TensorProto& proto);
  ConstantPtr embedded_constant(const TensorProto& proto);
  ConstantPtr external_constant(const TensorProto& proto);

  SourcePtr source_;
  ExternalFiles external_files_;
  std::shared_ptr<Allocator> allocator_;
  std::map<const TensorProto*, ConstantPtr> constants_;
  std::map<const TensorProto*, TensorProto> narrow_bytes_;
};

}  // namespace weft::onnx
