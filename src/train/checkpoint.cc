#include "src/train/checkpoint.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <system_error>

#include "src/core/atomic_file.h"
#include "src/core/error.h"
#include "src/core/file_kind.h"
#include "src/train/safetensors.h"

namespace weft::train {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are stored as they lie");

constexpr int64_t kFormat = 1;
constexpr const char* kFormatKey = "weft.format";
constexpr const char* kChecksumKey = "weft.crc32";

// Row-major on the host, by name.
using Tensors = std::map<std::string, Tensor>;

// The CRC-32 of zlib and PNG, eight bytes a step. Table k advances a byte past k zero bytes.
class Crc32 {
 public:
  Crc32() {
    for (size_t k = 0; k < tables_.size(); ++k) {
      for (uint32_t byte = 0; byte < 256; ++byte) {
        uint32_t rest = k == 0 ? byte : tables_[k - 1][byte];
        for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) != 0 ? 0xedb88320 : 0);
        tables_[k][byte] = rest;
      }
    }
  }

  void add(const void* data, size_t bytes) {
    const auto* next = static_cast<const uint8_t*>(data);
    for (; bytes >= 8; bytes -= 8, next += 8) {
      uint64_t word = 0;
      std::memcpy(&word, next, sizeof word);
      word ^= state_;
      uint32_t sum = 0;
#pragma GCC unroll 8
      for (size_t k = 0; k < 8; ++k) sum ^= tables_[7 - k][(word >> (8 * k)) & 0xff];
      state_ = sum;
    }
    for (; bytes > 0; --bytes) state_ = tables_[0][(state_ ^ *next++) & 0xff] ^ (state_ >> 8);
  }
  uint32_t value() const { return ~state_; }

 private:
  std::array<std::array<uint32_t, 256>, 8> tables_;
  uint32_t state_ = ~uint32_t{0};
};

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

// Reads a regular file from its start.
class InputFile {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit InputFile(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail_with_errno();
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { close(descriptor_); }

  int64_t bytes() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail_with_errno();
    if (!S_ISREG(status.st_mode)) fail(Code::kIo, "it is not a regular file");
    return status.st_size;
  }

  void read(int64_t offset, void* target, size_t bytes) const {
    for (size_t done = 0; done < bytes;) {
      const ssize_t count = pread(descriptor_, static_cast<char*>(target) + done, bytes - done,
                                  offset + static_cast<int64_t>(done));
      if (count == 0) fail(Code::kInvalidModel, "it is truncated");
      if (count < 0 && errno != EINTR) fail_with_errno();
      if (count > 0) done += static_cast<size_t>(count);
    }
  }

 private:
  [[noreturn]] static void fail_with_errno() {
    fail(Code::kIo, std::generic_category().message(errno));
  }

  int descriptor_;
};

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

Tensors read_tensors(const std::string& path, Device& host) {
  const InputFile file(path);
  const int64_t file_bytes = file.bytes();
  uint64_t header_bytes = 0;
  file.read(0, &header_bytes, sizeof header_bytes);
  if (header_bytes > safetensors::kMaxHeaderBytes) {
    std::string head(static_cast<size_t>(std::min<int64_t>(file_bytes, kFileHeadBytes)), '\0');
    file.read(0, head.data(), head.size());
    if (const std::optional<FileKind> kind = file_kind(head)) {
      fail(Code::kInvalidModel, "it is not a weft checkpoint, but ", kind->text);
    }
    fail(Code::kInvalidModel, "it is damaged or not a safetensors file: its header would take ",
         header_bytes, " bytes, above the limit of ", safetensors::kMaxHeaderBytes);
  }
  const auto data_start = static_cast<int64_t>(sizeof header_bytes + header_bytes);
  if (data_start > file_bytes) fail(Code::kInvalidModel, "it is truncated inside its header");
  std::string json(static_cast<size_t>(header_bytes), ' ');
  file.read(sizeof header_bytes, json.data(), json.size());
  safetensors::Header header = safetensors::parse_header(json, file_bytes - data_start);
  check_format(header.metadata[kFormatKey]);

  Tensors tensors;
  for (const auto& [name, entry] : header.entries) {
    const Tensor& tensor = tensors[name] = allocate_tensor(host, entry.desc);
    file.read(data_start + entry.offset_bytes, tensor.data(), size_in_bytes(tensor));
  }
  if (checksum_of(tensors) != header.metadata[kChecksumKey]) {
    fail(Code::kInvalidModel, "it is damaged: its contents do not match their checksum");
  }
  return tensors;
}

void check_match(const Tensors& tensors, const VariableSet& variables) {
  for (const Variable& variable : variables.snapshot()) {
    const auto found = tensors.find(variable.name);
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
    Tensors tensors = read_tensors(path, variables.context()->engine().host);
    check_match(tensors, variables);
    for (auto& [name, tensor] : tensors) loaded.push_back({name, std::move(tensor), Role::kState});
  } catch (const Error& error) {
    fail(error.code(), op, ": cannot load ", Quoted{path}, ": ", error.what());
  }
  variables.store(op, std::move(loaded), VariableSet::IfPresent::kReplace);
}

}  // namespace weft::train
