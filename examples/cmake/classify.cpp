// Names the shape in pictures of any size, with two models in one program.
//
//   cmake -B build -DCMAKE_PREFIX_PATH=/where/nnc/is && cmake --build build
//   build/classify ../shapes/star.png

#include "prepare.h"
#include "shapes.h"

#include <nnc/runtime.hpp>
#include <stb/stb_image.h>

#include <algorithm>
#include <iostream>

static constexpr std::array labels{"circle", "square", "triangle", "star"};

int main(int argc, char **argv) try {
  nnc::Session prepare(prepare_model()), shapes(shapes_model());
  for (const char *path : std::span(argv + 1, argc - 1)) {
    int width = 0, height = 0, stored = 0;
    std::unique_ptr<uint8_t, void (*)(void *)> pixels(
        stbi_load(path, &width, &height, &stored, 3), stbi_image_free);
    if (!pixels)
      throw std::runtime_error(path + std::string(": ") +
                               stbi_failure_reason());

    std::span rows(pixels.get(), size_t{3} * width * height);
    prepare.run(nnc::Input(rows, {1, height, width, 3}));
    shapes.run(prepare.output<float>());

    std::span scores = shapes.output<float>();
    auto best = std::ranges::max_element(scores) - scores.begin();
    std::cout << path << " is a " << labels[best] << "\n";
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
