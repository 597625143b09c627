#include "src/os/input_file.h"

#include <algorithm>

#include "src/core/error.h"

namespace weft {

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  const std::optional<FileStatus> status =
      file_.open_to_read(path_) ? file_.status() : std::nullopt;
  if (!status) fail_to("open");
  if (status->kind != FileStatus::Kind::kRegular) {
    fail(Code::kIo, Quoted{path_},
         status->kind == FileStatus::Kind::kFolder ? " is a folder," : " is",
         " not a regular file");
  }
  opened_ = *status;
}

void InputFile::read(int64_t offset, void* target, int64_t bytes) const {
  for (int64_t done = 0; done < bytes;) {
    const auto wanted = static_cast<size_t>(std::min<int64_t>(bytes - done, File::kMaxBytesAtOnce));
    const int64_t got = file_.read_some(offset + done, static_cast<char*>(target) + done, wanted);
    if (got == 0) fail_changed();
    if (got < 0) fail_to("read");
    done += got;
  }
}

std::optional<FileKind> InputFile::kind() const {
  std::string head(static_cast<size_t>(std::min<int64_t>(bytes(), kFileHeadBytes)), '\0');
  read(0, head.data(), std::ssize(head));
  return file_kind(head);
}

void InputFile::check_unchanged() const {
  const std::optional<FileStatus> status = file_.status();
  if (!status) fail_to("read");
  if (status->bytes != opened_.bytes || status->modified != opened_.modified) fail_changed();
}

void InputFile::fail_changed() const {
  fail(Code::kIo, Quoted{path_}, " has changed since it was opened; load it again");
}

void InputFile::fail_to(const char* verb) const {
  fail(Code::kIo, "cannot ", verb, " ", Quoted{path_}, ": ", last_error());
}

}  // namespace weft
