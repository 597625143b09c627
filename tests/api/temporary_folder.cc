#include "tests/api/temporary_folder.h"

#include <fstream>
#include <random>

namespace weft_test {

TemporaryFolder::TemporaryFolder() {
  std::random_device random;
  do {
    root_ = std::filesystem::temp_directory_path() / ("weft " + std::to_string(random()));
  } while (!std::filesystem::create_directory(root_));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& bytes) const {
  const std::filesystem::path file = root_ / to_path(name);
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return path(name);
}

std::string TemporaryFolder::link(const std::string& name, const std::string& target) const {
  std::filesystem::create_directories((root_ / name).parent_path());
  std::filesystem::create_symlink(target, path(name));
  return path(name);
}

int64_t TemporaryFolder::file_count() const {
  return std::distance(std::filesystem::directory_iterator(root_), {});
}

}  // namespace weft_test
