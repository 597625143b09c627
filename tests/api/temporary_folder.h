#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

namespace weft_test {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;  // where MinGW cannot make symbolic links
#else
inline constexpr bool kIsWindows = false;
#endif

// From UTF-8, on any system.
inline std::filesystem::path to_path(const std::string& text) {
  return std::u8string(text.begin(), text.end());
}

// A folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::random_device random;
    do {
      root_ = std::filesystem::temp_directory_path() / ("weft " + std::to_string(random()));
    } while (!std::filesystem::create_directory(root_));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  std::string path(const std::string& name) const {
    const std::u8string text = (root_ / to_path(name)).u8string();
    return {text.begin(), text.end()};
  }

  // These two give the new file's path.
  std::string write(const std::string& name, const std::string& bytes) const {
    const std::filesystem::path file = root_ / to_path(name);
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return path(name);
  }
  std::string link(const std::string& name, const std::string& target) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::filesystem::create_symlink(target, path(name));
    return path(name);
  }

  int64_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(root_), {});
  }

 private:
  std::filesystem::path root_;
};

}  // namespace weft_test
