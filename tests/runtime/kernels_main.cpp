// Runs the CPU kernels without Python, so that they can be built for another processor or with sanitizers.
// Usage: kernels PIXELS < cases > floats, as test_portability.py writes and reads them.
#include <cstdio>
#include <fstream>
#include <iostream>
#include <vector>

#include "cpu.h"
#include "cpu_gather.h"

using namespace moetrack;

int main(int, char** arguments) {
  const auto emit = [](const auto& values) { std::fwrite(values.data(), sizeof values[0], values.size(), stdout); };
  int width, height, channels, depth, size, warped;
  Window window;
  while (std::cin >> width >> height >> channels >> depth >> window.left >> window.top >> window.side >> size >>
         warped) {
    // Exactly the picture's bytes, so that a sanitizer sees any read beyond them.
    const int sample = bytes_per_sample(Depth{depth}), pixel = channels * sample;
    std::vector<uint8_t> bytes(width * height * pixel);
    std::ifstream(arguments[1], std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), bytes.size());
    const int step = channels == 1 ? 0 : -sample;
    Picture picture{bytes.data() - 2 * step, width * pixel, pixel, step, width, height, Depth{depth}, false};
    if (sample > 1) picture.gain = 1.f / 256;
    picture.warped = warped;
    for (auto& row : picture.warp) std::cin >> row[0] >> row[1] >> row[2];

    std::vector<float> out(4 * size * size), glance(kGlanceSamples), survey(kSurveySamples);
    const Crop crop{picture,    window, size,        {0.017f, 0.018f, 0.019f}, {-2.1f, -2, -1.8f},
                    out.data(), true,   {3, 4, 9, 8}};
    (warped ? cpu::crop_warped : cpu::crop)(crop);
    cpu::glance(picture, window, glance.data());
    cpu::survey(picture, survey.data());
    emit(out), emit(glance), emit(survey), emit(std::vector{cpu::decode(out.data(), size / 2)});
  }
}
