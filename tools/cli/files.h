// Whole files and folders. Each failure names the path and the system's reason.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "errors.h"
#include "text.h"

namespace weft::cli {

bool exists(const std::string& path);
bool is_folder(const std::string& path);
// The names in a folder, sorted.
std::vector<std::string> list_folder(const std::string& path);
// With its parents.
void create_folder(const std::string& path);
std::string join_path(const std::string& folder, std::string_view name);

// Pipes work too.
std::string read_file(const std::string& path);

// Gives a file's bytes to `parse`, and puts the path before the message of its error.
template <class Parse>
auto parse_file(const std::string& path, Parse parse) {
  const std::string bytes = read_file(path);
  try {
    if (bytes.empty()) throw Failure("the file is empty");
    return parse(std::string_view(bytes));
  } catch (const std::runtime_error& failure) {
    throw Failure(quote(path) + ": " + failure.what());
  }
}

// Files that are written under temporary names, and take their real ones only when all are whole.
// A device or a pipe, such as /dev/stdout, is written at once.
class FileWriter {
 public:
  FileWriter() = default;
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter();

  void add(const std::string& path, std::string_view bytes);
  void commit();

 private:
  struct Pending {
    std::string temporary;
    std::string path;
  };
  std::vector<Pending> pending_;
};

}  // namespace weft::cli
