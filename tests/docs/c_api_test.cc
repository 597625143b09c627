// Runs the code of docs/c-api.md on each back end.
#include <iostream>
#include <sstream>

#include "tests/api/fixture.h"
#include "tests/docs/snippets.h"

namespace weft_test {
namespace {

using weft::Array;
using weft::Tensor;

TEST_CASE("the manual's stream keeps its state") {
  for (const Backend& backend : backends()) {
    CAPTURE(backend.name);
    weft::Scope s(backend.context);
    const Tensor samples = s.input("samples", WEFT_F32, {2});
    const Tensor total = s.call(weft_binary, WEFT_ADD, samples, s.input("state", WEFT_F32, {2}));
    const auto model = weft::Model::compile(s, {s.call(weft_unary, WEFT_NEG, total), total});

    const Array<float> block(backend.context, {1, 2});
    const Array<float> first_state(backend.context, {10, 20});
    const Array<float> result(backend.context, {0, 0});
    weft::Session session;
    weft::check(page.open_stream(model, block, first_state, session.put()));
    for (int i = 0; i < 3; ++i) weft::check(page.next_block(session, block, result));
    CHECK(result.to_string() == "f32[2] {-13, -26}");
  }
}

TEST_CASE("the manual's eager ops give a value, or an error that leaves the scope usable") {
  for (const Backend& backend : backends()) {
    CAPTURE(backend.name);
    const weft::Scope s(backend.context);
    const Array<int32_t> integers(backend.context, {1, 2});
    const Array<float> floats(backend.context, {1, 2, 4, 8});
    float mean = 0;
    check_error(page.mean_excess(s, integers, 2, &mean), {"sub", "i32", "f32"});
    weft::check(page.mean_excess(s, floats, 2, &mean));
    CHECK(mean == 2);
  }
}

TEST_CASE("the manual's camera model reads each new frame through its row pitch") {
  for (const Backend& backend : backends()) {
    CAPTURE(backend.name);
    const int64_t nchw[] = {1, 3, 1, 2};
    const int64_t frame_dims[] = {3, 4};
    weft::Scope s(backend.context);
    const Tensor image = s.input("image", WEFT_F32, {nchw, nchw + 4});
    const auto network = weft::Model::compile(s, {s.call(weft_unary, WEFT_NEG, image)});
    s.reset();
    weft::Model model;
    weft::check(page.with_preprocessing(s, network, nchw, frame_dims, model.put()));

    // Two rows of luma beyond white and black, one of no colour, and a byte of padding after each.
    uint8_t pixels[] = {255, 255, 0, 0, 77, 255, 255, 0, 0, 77, 128, 128, 128, 128, 77};
    Tensor frame;
    weft::check(page.wrap_frame(backend.context, pixels, frame_dims, 5, frame.put()));
    CHECK(model.run({frame})[0].to_vector<float>() == std::vector<float>{-1, 0, -1, 0, -1, 0});
    pixels[0] = pixels[1] = pixels[5] = pixels[6] = 0;
    CHECK(model.run({frame})[0].to_vector<float>() == std::vector<float>(6, 0));
  }
}

TEST_CASE("the manual's augmentation flips, resizes and stacks") {
  for (const Backend& backend : backends()) {
    CAPTURE(backend.name);
    const Array<float> small(backend.context, {{{1, 5}, {2, 6}}});
    const Array<float> wide(backend.context, {{{0, 1}, {2, 1}, {4, 1}, {6, 3}}});
    weft_tensor* const images[] = {small, wide};
    const int32_t mirror[] = {1, 0};
    const int64_t size[] = {1, 2};
    Tensor stacked;
    weft::check(page.augment(backend.context, images, mirror, 2, size, stacked.put()));
    CHECK(stacked.to_string() == "f32[2,2,1,2] {{{{2, 1}}, {{6, 5}}}, {{{1, 5}}, {{1, 2}}}}");
  }
}

TEST_CASE("the manual's C++ prints what it says") {
  std::ostringstream printed;
  std::streambuf* const terminal = std::cout.rdbuf(printed.rdbuf());
#include "c_api_cpp.inc"
  std::cout.rdbuf(terminal);
  CHECK(printed.str() == "f32[2,3] {{1, 0, 3}, {0, 5, 0}}");
}

}  // namespace
}  // namespace weft_test
