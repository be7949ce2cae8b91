// Names what a photograph shows. The model itself resizes and normalises it.

#include "classifier.h"
#include "lines.h"

#include <nnc/runtime.hpp>
#include <stb/stb_image.h>

#include <algorithm>
#include <iostream>

int main(int argc, char **argv) try {
  if (argc != 2)
    throw std::runtime_error("usage: classify PHOTOGRAPH");
  int width = 0, height = 0;
  uint8_t *pixels = stbi_load(argv[1], &width, &height, nullptr, 3);
  if (!pixels)
    throw std::runtime_error(stbi_failure_reason());

  nnc::Session session(classifier_model());
  session.run(nnc::Input(std::span(pixels, size_t{3} * width * height),
                         {1, height, width, 3}));
  stbi_image_free(pixels);

  std::span logits = session.output<float>();
  auto best = std::ranges::max_element(logits) - logits.begin();
  std::cout << readLines("labels.txt").at(best) << "\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
