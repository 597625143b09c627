// The parsers of the weft command. PNG and JPEG are decoded by libraries with fuzzers of their own.
#include <algorithm>

#include "tests/fuzz/target.h"
#include "tools/cli/labels.h"
#include "tools/cli/npy.h"
#include "tools/image/image.h"

namespace weft_fuzz {
namespace {

namespace cli = weft::cli;

template <void (*Parse)(std::string_view)>
bool run_parser(std::string_view bytes) {
  try {
    Parse(bytes);
    return true;
  } catch (const std::runtime_error& refusal) {
    check_message(refusal.what());
    return false;
  }
}

void check_npy(std::string_view bytes) {
  if (!cli::is_npy(bytes)) throw cli::Failure("another format");
  const cli::HostArray array = cli::parse_npy(bytes);
  require(array.bytes.size() == cli::byte_size(array.dtype, array.shape), "the size is wrong");
  const cli::HostArray again = cli::parse_npy(cli::write_npy(array));
  require(again.dtype == array.dtype && again.shape == array.shape && again.bytes == array.bytes,
          "an array changes when it is written and read");
}

Seeds npy_seeds() {
  Seeds seeds;
  for (weft_dtype dtype = WEFT_F32; dtype <= WEFT_BOOL; ++dtype) {
    seeds.push_back(cli::write_npy(cli::zeros(dtype, weft::Shape(dtype % 3, 2))));
  }
  const std::string header = R"({"shape": (2L, 1, 3), "fortran_order": True, "descr": ">i2"})";
  const std::string start{2, 0, static_cast<char>(header.size()), 0, 0, 0};
  seeds.push_back("\x93NUMPY" + start + header + "aabbccddeeff");
  return seeds;
}

// What follows the samples also serves as an EXIF block.
void check_ppm(std::string_view bytes) {
  if (bytes.size() < 3 || bytes[0] != 'P') throw cli::Failure("another format");
  weft::image::Image image = weft::image::decode_pnm(bytes);
  const size_t exif = std::min({bytes.find("MM"), bytes.find("II"), bytes.size()});
  image = weft::image::apply_exif_orientation(image, bytes.substr(exif));
  require(image.samples.size() == image.width * image.height * image.channels, "the size is wrong");
  require(!image.samples.empty() && std::ranges::max(image.samples) <= image.white,
          "the image is empty, or a sample is above white");
}

Seeds ppm_seeds() {
  const std::string turned{'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, 6};
  return {"P2\n# comment\n2 2 9\n1 2\n3 4\n", "P3 1 2 65535 1 2 3 400 500 600",
          "P5\r\n2 1\r\n65535\r\nabcd", "P6 2 1 255\nabcdef" + turned};
}

void check_labels(std::string_view bytes) {
  const std::vector<std::string> labels = cli::parse_labels(bytes);
  require(labels.size() <= bytes.size(), "there are more labels than bytes");
  for (const std::string& label : labels) {
    require(label.find_first_of("\r\n") == std::string::npos, "a label holds a line end");
  }
}

Seeds labels_seeds() {
  using namespace std::string_literals;
  return {"cat\ndog\n\n", "\xEF\xBB\xBF caf\xC3\xA9 \r\nb\r", "\xFF\xFEg\0\n\0\x3D\xD8\x08\xDC"s,
          "\xFE\xFF\0g\0\r\0\n\0h"s};
}

}  // namespace

Target npy_target() { return {"npy", run_parser<check_npy>, npy_seeds}; }
Target ppm_target() { return {"ppm", run_parser<check_ppm>, ppm_seeds}; }
Target labels_target() { return {"labels", run_parser<check_labels>, labels_seeds}; }

}  // namespace weft_fuzz
