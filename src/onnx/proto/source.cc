#include "src/onnx/proto/source.h"

#include <algorithm>
#include <cstring>

#include "src/core/error.h"

namespace weft::onnx {
namespace {

constexpr size_t kMaxOpenFiles = 32;

// The rest of a path that lies inside the folder.
std::optional<std::string> path_below(const std::string& path, std::string folder) {
  if (folder.empty()) return std::nullopt;
  if (!folder.ends_with('/')) folder += '/';
  return path.starts_with(folder) ? std::optional(path.substr(folder.size())) : std::nullopt;
}

// Does a name in it, other than ".", start with a dot?
bool is_hidden(const std::string& relative_path) {
  const std::string path = '/' + relative_path + '/';
  for (size_t dot = path.find("/."); dot != std::string::npos; dot = path.find("/.", dot + 1)) {
    if (path[dot + 2] != '/') return true;
  }
  return false;
}

// It counts as mutable, so that no result points into memory that the host may have made read-only.
class BufferPart final : public Buffer {
 public:
  BufferPart(BufferPtr whole, ByteRange range)
      : Buffer(whole->host() + range.offset, range.bytes), whole_(std::move(whole)) {
    mark_mutable();
  }

 private:
  BufferPtr whole_;
};

}  // namespace

BufferPtr Source::view(ByteRange range, int64_t alignment) const {
  if (!buffer_) return nullptr;
  const auto address = reinterpret_cast<uintptr_t>(memory_.data() + range.offset);
  return address % static_cast<uintptr_t>(alignment) == 0
             ? std::make_shared<BufferPart>(buffer_, range)
             : nullptr;
}

void Source::read(ByteRange range, void* target) const {
  if (file_) return file_->read(range.offset, target, range.bytes);
  if (range.bytes > 0) std::memcpy(target, memory_.data() + range.offset, range.bytes);
}

std::optional<FileKind> Source::kind() const {
  if (file_) return file_->file().kind();
  return file_kind(
      {reinterpret_cast<const char*>(memory_.data()), std::min(memory_.size(), kFileHeadBytes)});
}

ExternalFiles ExternalFiles::inside(const std::string& folder) {
  ExternalFiles files;
  files.folders_.push_back(folder.empty() ? "." : folder);
  return files;
}

ExternalFiles ExternalFiles::beside(const std::string& model_path) {
  ExternalFiles files = inside(folder_of(model_path));
  const std::string target = real_path(model_path);
  if (!target.empty()) files.folders_.push_back(folder_of(target));
  return files;
}

std::string ExternalFiles::resolve(const std::string& location) const {
  if (folders_.empty()) {
    fail(Code::kInvalidModel, "its data lies in the external file ", Quoted{location},
         ", but no folder for external data was given");
  }
  std::string relative = location;
  for (const char separator : std::string_view(kPathSeparators)) {
    std::ranges::replace(relative, separator, '/');
  }
  const bool is_plain = !relative.empty() && relative[0] != '/' &&
                        relative.find('\0') == std::string::npos &&
                        ('/' + relative + '/').find("/../") == std::string::npos;
  bool hides = is_plain && is_hidden(relative);
  if (is_plain && !hides) {
    std::string path;
    for (const std::string& folder : folders_) {
      if (path.empty()) path = real_path(cat(folder, "/", location));
    }
    if (path.empty()) {
      fail(Code::kIo, "cannot find the external data ", Quoted{location}, " in ",
           Quoted{folders_[0]}, ": ", last_error());
    }
    for (const std::string& folder : folders_) {
      const std::optional<std::string> below = path_below(path, real_path(folder));
      if (below && !is_hidden(*below)) return path;
      hides |= below.has_value();
    }
  }
  fail(Code::kInvalidModel, "the external data ", Quoted{location},
       hides ? " lies at a hidden path, where a name starts with a dot"
             : " lies outside the model's folder");
}

ExternalFiles::File ExternalFiles::open(const std::string& location) {
  const auto known = open_files_.find(location);
  if (known != open_files_.end()) return {known->second, true};
  const auto source = std::make_shared<Source>(resolve(location));
  if (open_files_.size() == kMaxOpenFiles) return {source, false};
  open_files_.emplace(location, source);
  return {source, true};
}

}  // namespace weft::onnx
