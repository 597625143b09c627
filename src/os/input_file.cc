#include "src/os/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <system_error>

#include "src/core/error.h"

namespace weft {
namespace {

int64_t file_time_ns(const timespec& time) {
  // Unsigned, because a file may claim any date.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

}  // namespace

InputFile::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file_.number = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  if (file_.number < 0 || fstat(file_.number, &status) != 0) fail_to("open");
  if (!S_ISREG(status.st_mode)) {
    fail(Code::kIo, Quoted{path_}, S_ISDIR(status.st_mode) ? " is a folder," : " is",
         " not a regular file");
  }
  bytes_ = status.st_size;
  modified_ns_ = file_time_ns(status.st_mtim);
}

void InputFile::read(int64_t offset, void* target, int64_t bytes) const {
  for (int64_t done = 0; done < bytes;) {
    const auto wanted = static_cast<size_t>(std::min<int64_t>(bytes - done, 1 << 30));
    const ssize_t got =
        pread(file_.number, static_cast<char*>(target) + done, wanted, offset + done);
    if (got == 0) fail_changed();
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      fail_to("read");
    }
  }
}

std::optional<FileKind> InputFile::kind() const {
  std::string head(static_cast<size_t>(std::min<int64_t>(bytes_, kFileHeadBytes)), '\0');
  read(0, head.data(), std::ssize(head));
  return file_kind(head);
}

void InputFile::check_unchanged() const {
  struct stat status{};
  if (fstat(file_.number, &status) != 0) fail_to("read");
  if (status.st_size != bytes_ || file_time_ns(status.st_mtim) != modified_ns_) fail_changed();
}

void InputFile::fail_changed() const {
  fail(Code::kIo, Quoted{path_}, " has changed since it was opened; load it again");
}

void InputFile::fail_to(const char* verb) const {
  fail(Code::kIo, "cannot ", verb, " ", Quoted{path_}, ": ",
       std::generic_category().message(errno));
}

}  // namespace weft
