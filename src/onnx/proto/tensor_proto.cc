#include "src/onnx/proto/tensor_proto.h"

#include <charconv>
#include <cstring>
#include <iterator>

#include "src/core/bools.h"
#include "src/core/error.h"
#include "src/core/parts.h"

namespace weft::onnx {
namespace {

// Shapes, axes and scalars are read at once, so that replaying a program seldom touches the file.
constexpr int64_t kMaxResidentBytes = 1 << 10;

enum TensorField : uint32_t {
  kDims = 1,
  kDataType = 2,
  kSegment = 3,
  kFloatData = 4,
  kInt32Data = 5,
  kStringData = 6,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};

bool is_typed_list(uint32_t field) {
  return field == kFloatData || field == kInt32Data || field == kInt64Data ||
         field == kDoubleData || field == kUint64Data;
}

TensorField list_field_of(DType dtype) {
  switch (dtype) {
    case DType::kF32: return kFloatData;
    case DType::kF64: return kDoubleData;
    case DType::kI64: return kInt64Data;
    case DType::kU32:
    case DType::kU64: return kUint64Data;
    default: return kInt32Data;  // f16 and bf16 too, as their bits
  }
}

int64_t parse_size(const std::string& key, const std::string& text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 0) {
    fail(Code::kInvalidModel, "external data has the ", key, " ", Quoted{text});
  }
  return value;
}

void read_external_entry(Message entry, TensorProto& proto) {
  std::string key;
  std::string value;
  while (entry.next()) {
    if (entry.field() == 1) key = entry.text();
    if (entry.field() == 2) value = entry.text();
  }
  if (key == "location") proto.location = value;
  if (key == "offset") proto.external_offset = parse_size(key, value);
  if (key == "length") proto.external_bytes = parse_size(key, value);
}

[[noreturn]] void fail_size(const TensorDesc& desc, int64_t stored_bytes) {
  fail(Code::kInvalidModel, desc, " does not match its ", stored_bytes, " stored bytes");
}

TensorDesc desc_of(const TensorProto& proto) {
  const Dims dims(proto.dims);
  for (const int64_t extent : dims) {
    if (extent < 0) fail(Code::kInvalidModel, "the shape ", dims, " has a negative extent");
  }
  return TensorDesc::row_major(to_dtype(proto.data_type), dims);
}

// Checked before anything is allocated, so that a few bytes cannot claim terabytes.
TensorDesc embedded_desc_of(const TensorProto& proto) {
  const TensorDesc desc = desc_of(proto);
  if (proto.raw_data) {
    if (proto.raw_data->bytes != desc.bytes()) fail_size(desc, proto.raw_data->bytes);
  } else if (desc.dtype == DType::kF32 || desc.dtype == DType::kF64
                 ? proto.listed_bytes != desc.bytes()
                 : proto.listed_bytes < desc.count()) {
    fail_size(desc, proto.listed_bytes);
  }
  return desc;
}

Tensor read_raw(const TensorDesc& desc, const Source& source, int64_t offset,
                Allocator& allocator) {
  Tensor tensor{desc, allocator.allocate(desc.bytes())};
  source.read({offset, desc.bytes()}, tensor.data());
  normalise_bools(tensor);
  return tensor;
}

Tensor read_listed(const TensorDesc& desc, const Source& source, const Parts& parts,
                   Allocator& allocator) {
  Tensor tensor{desc, allocator.allocate(desc.bytes())};
  const int64_t element_bytes = size_of(desc.dtype);
  const TensorField field = list_field_of(desc.dtype);
  int64_t filled_bytes = 0;
  const auto claim = [&](int64_t bytes) {
    if (bytes > desc.bytes() - filled_bytes)
      fail(Code::kInvalidModel, desc, " has too many values");
    filled_bytes += bytes;
    return tensor.data() + (filled_bytes - bytes);
  };
  ReadWindow window(source);
  for (Message message(window, parts); message.next();) {
    if (message.field() != field) continue;
    if (field == kFloatData || field == kDoubleData) {
      const ByteRange values = message.fixed_values(element_bytes);
      source.read(values, claim(values.bytes));
    } else {
      message.for_each_integer(
          [&](int64_t value) { std::memcpy(claim(element_bytes), &value, element_bytes); });
    }
  }
  if (filled_bytes != desc.bytes()) {
    fail(Code::kInvalidModel, desc, " has only ", filled_bytes / element_bytes, " values");
  }
  normalise_bools(tensor);
  return tensor;
}

Tensor make_dense(const TensorDesc& desc, const Tensor& values, const Tensor& indices,
                  Allocator& allocator) {
  Tensor dense{desc, allocator.allocate(desc.bytes())};
  if (desc.bytes() > 0) std::memset(dense.data(), 0, static_cast<size_t>(desc.bytes()));
  const Dims extents = indices.rank() == 1 ? Dims{desc.count()} : desc.dims;
  const int64_t element_bytes = size_of(desc.dtype);
  const std::byte* next_index = indices.data();
  for (int64_t i = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = load_as_int64(indices.dtype(), next_index);
      if (index < 0 || index >= extent) {
        fail(Code::kInvalidModel, "the sparse index ", index, " lies outside ", desc);
      }
      position = position * extent + index;
      next_index += size_of(indices.dtype());
    }
    std::memcpy(dense.data() + position * element_bytes, values.data() + i * element_bytes,
                static_cast<size_t>(element_bytes));
  }
  return dense;
}

}  // namespace

std::optional<DType> find_dtype(int64_t data_type) {
  switch (data_type) {
    case 1: return DType::kF32;
    case 2: return DType::kU8;
    case 3: return DType::kI8;
    case 4: return DType::kU16;
    case 5: return DType::kI16;
    case 6: return DType::kI32;
    case 7: return DType::kI64;
    case 9: return DType::kBool;
    case 10: return DType::kF16;
    case 11: return DType::kF64;
    case 12: return DType::kU32;
    case 13: return DType::kU64;
    case 16: return DType::kBF16;
    default: return std::nullopt;
  }
}

DType to_dtype(int64_t data_type) {
  if (const std::optional<DType> dtype = find_dtype(data_type)) return *dtype;
  if (data_type <= 0) fail(Code::kInvalidModel, "the element type is not set");
  static constexpr const char* kFrom14[] = {
      "complex64",  "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz",
      "float8e5m2", "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",
      "float8e8m0", "uint2",          "int2"};
  std::string name = data_type == 8 ? "string" : cat(data_type);
  if (data_type >= 14 && data_type - 14 < std::ssize(kFrom14)) name = kFrom14[data_type - 14];
  fail(Code::kUnsupported, "the element type ", name, " is not supported");
}

TensorProto read_tensor_header(Message message) {
  TensorProto proto;
  proto.message = message.parts();
  while (message.next()) {
    if (is_typed_list(message.field())) proto.listed_bytes += message.value_bytes();
    switch (message.field()) {
      case kDims: message.for_each_integer([&](int64_t n) { proto.dims.push_back(n); }); break;
      case kDataType: proto.data_type = message.integer(); break;
      case kSegment: fail(Code::kUnsupported, "tensors stored in segments are not supported");
      case kName: proto.name = message.text(); break;
      case kRawData: proto.raw_data = message.bytes(); break;
      case kExternalData: read_external_entry(message.message(), proto); break;
      case kDataLocation: proto.is_external = message.integer() == 1; break;
      default: break;
    }
  }
  if (proto.raw_data && proto.raw_data->bytes == 0) proto.raw_data.reset();
  return proto;
}

Tensor read_tensor(const TensorProto& proto, const Source& source, Allocator& allocator) {
  if (proto.is_external) {
    fail(Code::kUnsupported, "the tensor's data lies in the file ", Quoted{proto.location});
  }
  const TensorDesc desc = embedded_desc_of(proto);
  return proto.raw_data ? read_raw(desc, source, proto.raw_data->offset, allocator)
                        : read_listed(desc, source, proto.message, allocator);
}

std::vector<std::string> read_strings(const TensorProto& proto, const Source& source) {
  constexpr int64_t kStringType = 8;
  std::vector<std::string> strings;
  if (proto.data_type != kStringType) return strings;
  ReadWindow window(source);
  for (Message message(window, proto.message); message.next();) {
    if (message.field() == kStringData) strings.push_back(message.text());
  }
  return strings;
}

Tensor values_of(const Constant& stored) {
  const auto* loader = std::get_if<Constant::Loader>(&stored.source);
  return loader != nullptr ? (*loader)() : std::get<Tensor>(stored.source);
}

Tensor NarrowIntegers::operator()() const {
  const Tensor stored = values_of(*bytes);
  Tensor wide{desc, allocator->allocate(desc.bytes())};
  const int mask = (1 << bits) - 1;
  const int sign = desc.dtype == DType::kI8 ? 1 << (bits - 1) : 0;
  const auto* next = stored.data<uint8_t>();
  for (auto *to = wide.data<uint8_t>(), *end = to + desc.count(); to != end; ++next) {
    for (int shift = 0; shift < 8 && to != end; shift += bits) {
      *to++ = static_cast<uint8_t>(((*next >> shift & mask) ^ sign) - sign);
    }
  }
  return wide;
}

const NarrowIntegers* narrow_integers_of(const ConstantPtr& constant) {
  const auto* loader = constant ? std::get_if<Constant::Loader>(&constant->source) : nullptr;
  return loader != nullptr ? loader->target<NarrowIntegers>() : nullptr;
}

ConstantPtr TensorStore::constant(const TensorProto& proto) {
  ConstantPtr& known = constants_[&proto];
  if (known) return known;
  try {
    known = proto.sparse        ? sparse_constant(proto)
            : proto.is_external ? external_constant(proto)
                                : embedded_constant(proto);
  } catch (const Error& error) {
    fail(error.code(), "tensor ", Quoted{proto.name}, ": ", error.what());
  }
  return known;
}

ConstantPtr TensorStore::initializer(const TensorProto& proto) {
  enum : uint8_t { kUint8 = 2, kInt8 = 3, kUint4 = 21, kInt4 = 22, kUint2 = 25, kInt2 = 26 };
  const int64_t type = proto.data_type;
  const int bits = type == kUint4 || type == kInt4 ? 4 : type == kUint2 || type == kInt2 ? 2 : 8;
  if (bits == 8 || proto.sparse || constants_.contains(&proto)) return constant(proto);
  TensorProto& stored = narrow_bytes_[&proto] = proto;
  stored.data_type = type == kInt4 || type == kInt2 ? kInt8 : kUint8;
  const TensorDesc desc = desc_of(stored);
  stored.data_type = kUint8;
  stored.dims = {ceil_div(desc.count(), 8 / bits)};
  return constants_[&proto] =
             make_constant(desc, NarrowIntegers{type, bits, desc, constant(stored), allocator_});
}

ConstantPtr TensorStore::constant(DType dtype, const Dims& dims, const void* data) {
  const TensorDesc desc = TensorDesc::row_major(dtype, dims);
  Tensor tensor{desc, allocator_->allocate(desc.bytes())};
  if (desc.bytes() > 0) std::memcpy(tensor.data(), data, static_cast<size_t>(desc.bytes()));
  return make_constant(std::move(tensor));
}

std::shared_ptr<const TensorProto> TensorStore::adopt(Tensor values) {
  auto proto = std::make_shared<const TensorProto>();
  constants_[proto.get()] = make_constant(std::move(values));
  return proto;
}

ConstantPtr TensorStore::sparse_constant(const TensorProto& proto) {
  require_part("sparse");
  const TensorDesc desc = desc_of(proto);
  const ConstantPtr values = constant(proto.sparse->values);
  const int64_t count = values->desc.count();
  // A tensor of only zeros may leave its indices out.
  const ConstantPtr indices = count == 0 ? values : constant(proto.sparse->indices);
  const Dims& given = indices->desc.dims;
  const bool fits = given == Dims{count} || given == Dims{count, desc.rank()};
  if (count > 0 && (!fits || is_float(indices->desc.dtype))) {
    fail(Code::kInvalidModel, "the sparse indices ", indices->desc, " do not suit ", count,
         " values in ", desc);
  }
  const auto load = [desc, values, indices, allocator = allocator_] {
    return make_dense(desc, values_of(*values), values_of(*indices), *allocator);
  };
  return desc.bytes() <= kMaxResidentBytes ? make_constant(load()) : make_constant(desc, load);
}

ConstantPtr TensorStore::embedded_constant(const TensorProto& proto) {
  const TensorDesc desc = embedded_desc_of(proto);
  if (!source_->is_lasting() || desc.bytes() <= kMaxResidentBytes) {
    return make_constant(read_tensor(proto, *source_, *allocator_));
  }
  source_->pin(proto.message.back().end());
  return make_constant(desc, [proto, source = source_, allocator = allocator_, desc] {
    // Bools may need correcting.
    const bool is_plain = proto.raw_data && desc.dtype != DType::kBool;
    BufferPtr part = is_plain ? source->view(*proto.raw_data, size_of(desc.dtype)) : nullptr;
    return part ? Tensor{desc, std::move(part)} : read_tensor(proto, *source, *allocator);
  });
}

ConstantPtr TensorStore::external_constant(const TensorProto& proto) {
  require_part("external_data");
  const TensorDesc desc = desc_of(proto);
  const int64_t bytes = desc.bytes();
  if (proto.external_bytes != 0 && proto.external_bytes != bytes)
    fail_size(desc, proto.external_bytes);
  const ExternalFiles::File file = external_files_.open(proto.location);
  const int64_t offset = proto.external_offset;
  if (offset > file.source->bytes() || bytes > file.source->bytes() - offset) {
    const std::optional<FileKind> kind = file.source->kind();
    fail(Code::kInvalidModel, "the external data ", Quoted{proto.location},
         " is truncated: it has ", file.source->bytes(), " bytes, but ", bytes,
         " should start at byte ", offset, kind ? "; it looks like " + kind->text : "");
  }
  const auto load = [desc, offset, source = file.source, allocator = allocator_] {
    return read_raw(desc, *source, offset, *allocator);
  };
  const bool is_lazy = file.may_stay_open && bytes > kMaxResidentBytes;
  if (is_lazy) file.source->pin(offset + bytes);
  ConstantPtr result = is_lazy ? make_constant(desc, load) : make_constant(load());
  file.source->check_unchanged();
  return result;
}

}  // namespace weft::onnx
