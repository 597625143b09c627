#include "src/os/file_kind.h"

#include <algorithm>

#include "src/core/error.h"

namespace weft {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* kind;
  bool is_foreign_model = false;
};

constexpr const char* kPickle = "a Python pickle, such as a PyTorch checkpoint";

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with `git lfs pull`"},
    {4, "TFL3", "a TFLite model", true},
    {4, "ET12", "an ExecuTorch model", true},
    {4, "ORTM", "a model in ONNX Runtime's own format; use the .onnx file that it came from"},
    {0, "GGUF", "a GGUF model", true},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or an .npz file", true},
    {0, "\x80\x02", kPickle, true},
    {0, "\x80\x03", kPickle, true},
    {0, "\x80\x04", kPickle, true},
    {0, "\x80\x05", kPickle, true},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", true},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "GIF8", "a GIF image"},
    {0, "II*\0"sv, "a TIFF image"},
    {0, "MM\0*"sv, "a TIFF image"},
    {8, "WEBP", "a WebP image"},
    {8, "WAVE", "WAV audio"},
    {4, "ftyp", "a HEIC, AVIF or MP4 file"},
    // After a 64-bit length, whose high bytes are zero, comes a JSON object.
    {4, "\0\0\0\0{"sv, "a safetensors file, which holds weights but no graph"},
};

bool has_at(std::string_view head, size_t offset, std::string_view bytes) {
  return head.size() >= offset && head.substr(offset).starts_with(bytes);
}

// A failed download often leaves the server's answer in place of the file.
std::optional<FileKind> kind_of_text(std::string_view head) {
  const size_t first = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  const auto is_binary = [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); };
  if (first == std::string_view::npos || std::ranges::any_of(head, is_binary)) return std::nullopt;
  head.remove_prefix(first);
  if (head[0] < '!' || head[0] > '~') return std::nullopt;
  if (head[0] == '<') return FileKind{"a web page or other markup; download the raw file instead"};
  constexpr size_t kMaxShown = 60;
  const std::string_view start = head.substr(0, std::min(head.find_first_of("\r\n"), kMaxShown));
  return FileKind{cat(head[0] == '{' ? "JSON text" : "text", " that begins ", Quoted{start})};
}

}  // namespace

std::optional<FileKind> file_kind(std::string_view head) {
  for (const Signature& signature : kSignatures) {
    if (has_at(head, signature.offset, signature.bytes)) {
      return FileKind{signature.kind, signature.is_foreign_model};
    }
  }
  if (head.starts_with("BM") && has_at(head, 6, "\0\0\0\0"sv)) return FileKind{"a BMP image"};
  return kind_of_text(head);
}

}  // namespace weft
