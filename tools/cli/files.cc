#include "files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail(const char* action, const std::string& path,
                       std::error_code error = {errno, std::generic_category()}) {
  throw Failure(format("cannot %s %s: %s", action, quote(path).c_str(), error.message().c_str()));
}

void write_and_close(File file, const std::string& path, std::string_view bytes) {
  if (!file) fail("write", path);
  if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) fail("write", path);
  if (std::fclose(file.release()) != 0) fail("write", path);
}

}  // namespace

bool exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  fs::directory_iterator entry(path, error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) fail("list", path, error);
  std::sort(names.begin(), names.end());
  return names;
}

void create_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("create the folder", path, error);
}

std::string join_path(const std::string& folder, std::string_view name) {
  return fs::path(folder) / name;
}

std::string read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail("open", path);
  std::string bytes;
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file.get())) {
    bytes.append(block, count);
  }
  if (std::ferror(file.get())) fail("read", path);
  return bytes;
}

FileWriter::~FileWriter() {
  for (const Pending& file : pending_) std::remove(file.temporary.c_str());
}

void FileWriter::add(const std::string& path, std::string_view bytes) {
  std::error_code error;
  if (exists(path) && !fs::is_regular_file(path, error)) {
    write_and_close(File(std::fopen(path.c_str(), "wb")), path, bytes);
    return;
  }
  // Renaming onto a symbolic link would replace the link, not the file that it names.
  const std::string target = fs::weakly_canonical(path, error);
  if (error) fail("write", path, error);
  const std::string temporary = format("%s.%d.partial", target.c_str(), getpid());
  File file(std::fopen(temporary.c_str(), "wbx"));
  if (file) pending_.push_back({temporary, target});
  write_and_close(std::move(file), path, bytes);
}

void FileWriter::commit() {
  for (; !pending_.empty(); pending_.pop_back()) {
    const Pending& file = pending_.back();
    if (std::rename(file.temporary.c_str(), file.path.c_str()) != 0) fail("write", file.path);
  }
}

}  // namespace weft::cli
