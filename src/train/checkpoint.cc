#include "src/train/checkpoint.h"

#include <bit>
#include <charconv>

#include "src/core/bools.h"
#include "src/core/error.h"
#include "src/os/atomic_file.h"
#include "src/os/input_file.h"
#include "src/train/crc32.h"
#include "src/train/master.h"
#include "src/train/safetensors.h"

namespace weft::train {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are stored as they lie");

constexpr int64_t kFormat = 1;
constexpr const char* kFormatKey = "weft.format";
constexpr const char* kChecksumKey = "weft.crc32";

// Row-major on the host, by name.
using Tensors = std::map<std::string, Tensor>;

size_t size_in_bytes(const Tensor& tensor) { return static_cast<size_t>(tensor.desc.bytes()); }

// It covers the contents and not their arrangement, so another writer may lay the file out anew.
std::string checksum_of(const Tensors& tensors) {
  Crc32 crc;
  for (const auto& [name, tensor] : tensors) {
    const std::string title =
        cat(name, " ", safetensors::dtype_code(tensor.dtype()), tensor.dims());
    crc.add(title.data(), title.size());
    crc.add(tensor.data(), size_in_bytes(tensor));
  }
  return cat(crc.value());
}

void check_format(const std::string& text) {
  int64_t format = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, format).ptr != end || format < 1) {
    fail(Code::kInvalidModel, "it is not a weft checkpoint: its metadata has no valid ",
         kFormatKey);
  }
  if (format > kFormat) {
    fail(Code::kUnsupported, "it has the newer format ", format, ", but this release reads up to ",
         kFormat);
  }
}

Tensors read_tensors(const InputFile& file, Device& host) {
  const int64_t file_bytes = file.bytes();
  uint64_t header_bytes = 0;
  if (file_bytes < int64_t{sizeof header_bytes}) fail(Code::kInvalidModel, "it is truncated");
  file.read(0, &header_bytes, sizeof header_bytes);
  if (header_bytes > safetensors::kMaxHeaderBytes) {
    if (const std::optional<FileKind> kind = file.kind()) {
      fail(Code::kInvalidModel, "it is not a weft checkpoint, but ", kind->text);
    }
    fail(Code::kInvalidModel, "it is damaged or not a safetensors file: its header would take ",
         header_bytes, " bytes, above the limit of ", safetensors::kMaxHeaderBytes);
  }
  const auto data_start = static_cast<int64_t>(sizeof header_bytes + header_bytes);
  if (data_start > file_bytes) fail(Code::kInvalidModel, "it is truncated inside its header");
  std::string json(static_cast<size_t>(header_bytes), ' ');
  file.read(sizeof header_bytes, json.data(), std::ssize(json));
  safetensors::Header header = safetensors::parse_header(json, file_bytes - data_start);
  check_format(header.metadata[kFormatKey]);

  Tensors tensors;
  for (const auto& [name, entry] : header.entries) {
    const Tensor& tensor = tensors[name] = allocate_tensor(host, entry.desc);
    file.read(data_start + entry.offset_bytes, tensor.data(), entry.desc.bytes());
  }
  if (checksum_of(tensors) != header.metadata[kChecksumKey]) {
    fail(Code::kInvalidModel, "it is damaged: its contents do not match their checksum");
  }
  for (const auto& [name, tensor] : tensors) normalise_bools(tensor);
  return tensors;
}

void check_match(const Tensors& tensors, const VariableSet& variables) {
  for (const Variable& variable : variables.snapshot()) {
    const auto found = tensors.find(variable.name);
    if (found == tensors.end() && is_master_name(variable.name)) continue;
    if (found == tensors.end()) invalid("it lacks the variable ", Quoted{variable.name});
    if (found->second.desc.same_elements(variable.value.desc)) continue;
    invalid("it holds ", Quoted{variable.name}, " as ", found->second.desc,
            ", but the variable is ", variable.value.desc);
  }
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(kStatePrefix) || variables.find(name)) continue;
    invalid("it holds ", Quoted{name}, ", but the set has no such variable");
  }
}

}  // namespace

void save_checkpoint(const VariableSet& variables, const std::string& path) {
  const char* op = "variables_save";
  Tensors tensors;
  for (const Variable& variable : variables.snapshot()) {
    tensors[variable.name] = row_major_on_host(variables.context()->engine(), variable.value);
  }
  safetensors::Header header{{{kFormatKey, cat(kFormat)}, {kChecksumKey, checksum_of(tensors)}}};
  // The widest elements go first, which aligns them all for a reader that maps the file.
  std::vector<const Tensor*> in_file_order;
  int64_t offset_bytes = 0;
  for (const int64_t element_bytes : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (size_of(tensor.dtype()) != element_bytes) continue;
      header.entries[name] = {tensor.desc, offset_bytes};
      offset_bytes += tensor.desc.bytes();
      in_file_order.push_back(&tensor);
    }
  }
  std::string json;
  try {
    json = safetensors::format_header(header);
  } catch (const Error& error) {
    fail(error.code(), op, ": ", error.what());
  }
  const uint64_t header_bytes = json.size();

  AtomicFile file(op, path);
  file.write(&header_bytes, sizeof header_bytes);
  file.write(json);
  for (const Tensor* tensor : in_file_order) file.write(tensor->data(), size_in_bytes(*tensor));
  file.commit();
}

void load_checkpoint(VariableSet& variables, const std::string& path) {
  const char* op = "variables_load";
  std::vector<Variable> loaded;
  try {
    Tensors tensors = read_tensors(InputFile(path), variables.context()->engine().host);
    check_match(tensors, variables);
    for (auto& [name, tensor] : tensors) loaded.push_back({name, std::move(tensor), Role::kState});
  } catch (const Error& error) {
    if (error.code() == Code::kIo) fail(Code::kIo, op, ": ", error.what());  // it names the path
    fail(error.code(), op, ": cannot load ", Quoted{path}, ": ", error.what());
  }
  replace_values(op, variables, std::move(loaded));
}

}  // namespace weft::train
