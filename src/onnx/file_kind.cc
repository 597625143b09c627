#include "src/onnx/file_kind.h"

#include <algorithm>
#include <string_view>

namespace weft::onnx {
namespace {

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* kind;
};

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the model with `git lfs pull`"},
    {4, "TFL3", "a TFLite model; convert it to ONNX first"},
    {4, "ORTM", "a model in ONNX Runtime's own format; use the .onnx file that it came from"},
    {0, "GGUF", "a GGUF model"},
    {0, "PK\x03\x04",
     "a zip archive, such as a PyTorch checkpoint; export the model to ONNX first"},
    {0, "\x80\x02",
     "a Python pickle, such as a PyTorch checkpoint; export the model to ONNX first"},
    {0, "\x80\x04",
     "a Python pickle, such as a PyTorch checkpoint; export the model to ONNX first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; convert it to ONNX first"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    // After a 64-bit length, whose high bytes are zero, comes a JSON object.
    {4, std::string_view("\0\0\0\0{", 5), "a safetensors file, which holds weights but no graph"},
};

}  // namespace

const char* other_file_kind(const Source& source) {
  std::string head(static_cast<size_t>(std::min<int64_t>(source.bytes(), 256)), '\0');
  source.read({0, static_cast<int64_t>(head.size())}, head.data());
  for (const Signature& signature : kSignatures) {
    if (head.size() < signature.offset) continue;
    if (std::string_view(head).substr(signature.offset).starts_with(signature.bytes)) {
      return signature.kind;
    }
  }
  const size_t first = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first == std::string::npos) return nullptr;
  if (head[first] == '<') return "a web page or other markup; download the raw file instead";
  return head[first] == '{' ? "JSON text" : nullptr;
}

}  // namespace weft::onnx
