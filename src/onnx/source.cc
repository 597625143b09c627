#include "src/onnx/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <system_error>

#include "src/core/error.h"

namespace weft::onnx {
namespace {

constexpr size_t kMaxOpenFiles = 32;
constexpr int64_t kFileTimeTickNs = 10'000'000;

std::string last_error() { return std::generic_category().message(errno); }

int64_t to_ns(const timespec& time) {
  // Unsigned, because a file may claim any date.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

// Empty if the path does not exist.
std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) == nullptr ? "" : resolved;
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

bool lies_inside(const std::string& path, const std::string& folder) {
  return !folder.empty() && path.starts_with(folder.ends_with('/') ? folder : folder + '/');
}

}  // namespace

Source::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

Source::Source(const std::string& path) : path_(path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file_.number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  if (file_.number < 0 || fstat(file_.number, &status) != 0) {
    fail(Code::kIo, "cannot open ", Quoted{path}, ": ", last_error());
  }
  if (S_ISDIR(status.st_mode)) fail(Code::kIo, Quoted{path}, " is a folder, not a file");
  if (!S_ISREG(status.st_mode)) fail(Code::kIo, Quoted{path}, " is not a regular file");
  bytes_ = status.st_size;
  modified_ns_ = to_ns(status.st_mtim);
}

void Source::read(ByteRange range, void* target) const {
  if (!is_file()) {
    if (range.bytes > 0) std::memcpy(target, memory_ + range.offset, range.bytes);
    return;
  }
  for (int64_t done = 0; done < range.bytes;) {
    const auto wanted = static_cast<size_t>(std::min<int64_t>(range.bytes - done, 1 << 30));
    const ssize_t got =
        pread(file_.number, static_cast<char*>(target) + done, wanted, range.offset + done);
    if (got == 0) fail_changed();
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      fail(Code::kIo, "cannot read ", Quoted{path_}, ": ", last_error());
    }
  }
}

std::optional<FileKind> Source::kind() const {
  std::string head(static_cast<size_t>(std::min<int64_t>(bytes_, kFileHeadBytes)), '\0');
  read({0, std::ssize(head)}, head.data());
  return file_kind(head);
}

void Source::check_unchanged() const {
  if (!is_file()) return;
  struct stat status{};
  if (fstat(file_.number, &status) != 0) {
    fail(Code::kIo, "cannot read ", Quoted{path_}, ": ", last_error());
  }
  if (status.st_size != bytes_ || to_ns(status.st_mtim) != modified_ns_) fail_changed();
}

void Source::settle() const {
  timespec now{};
  if (!is_file() || clock_gettime(CLOCK_REALTIME, &now) != 0) return;
  if (modified_ns_ > to_ns(now) || modified_ns_ <= to_ns(now) - kFileTimeTickNs) return;
  const timespec wait{0, static_cast<long>(modified_ns_ + kFileTimeTickNs - to_ns(now))};
  nanosleep(&wait, nullptr);
}

void Source::fail_changed() const {
  fail(Code::kIo, Quoted{path_}, " has changed since the model was loaded; load it again");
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
  const bool is_plain = !location.empty() && location[0] != '/' &&
                        location.find('\0') == std::string::npos &&
                        ('/' + location + '/').find("/../") == std::string::npos;
  if (is_plain) {
    std::string path;
    for (const std::string& folder : folders_) {
      if (path.empty()) path = real_path(cat(folder, "/", location));
    }
    if (path.empty()) {
      fail(Code::kIo, "cannot find the external data ", Quoted{location}, " in ",
           Quoted{folders_[0]}, ": ", last_error());
    }
    for (const std::string& folder : folders_) {
      if (lies_inside(path, real_path(folder))) return path;
    }
  }
  fail(Code::kInvalidModel, "the external data ", Quoted{location},
       " lies outside the model's folder");
}

ExternalFiles::File ExternalFiles::open(const std::string& location) {
  const auto known = open_files_.find(location);
  if (known != open_files_.end()) return {known->second, true};
  const auto source = std::make_shared<const Source>(resolve(location));
  if (open_files_.size() == kMaxOpenFiles) return {source, false};
  open_files_.emplace(location, source);
  return {source, true};
}

}  // namespace weft::onnx
