//===- NcnnFuzzer.cpp - A libFuzzer target for the ncnn reader ------------===//
//
// An input is a .param file, a zero byte and a .bin file. Without the last two
// the weights are made up, so that a change of size does not end the import.
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"

using namespace nnc;

void fuzz::run(llvm::StringRef input) {
  if (input.contains('\0')) {
    auto [text, weights] = input.split('\0');
    writeFile("model.bin", weights);
    return import(importNcnn, writeFile("model.param", text));
  }
  import(importNcnn, writeFile("alone.param", input),
         {.onInventedWeights = [](std::string_view) {}});
}

/// Appends a parameter to a line, where it overrides one with the same number.
void fuzz::mutate(std::string &input, Random &random) {
  size_t length = std::min(input.find('\0'), input.size());
  size_t end = input.find('\n', random() % (length + 1));
  int key = random() % 32;
  std::string value = std::to_string(pickInteger(random));
  if (unsigned choice = random() % 8; choice == 0) {
    value = std::to_string(-233 - static_cast<int>(random() % 2));
  } else if (choice == 1) {
    value += ".5";
  } else if (choice < 4) {
    for (unsigned more = random() % 5; more > 0; --more)
      value += "," + std::to_string(pickInteger(random));
  }
  input.insert(std::min(end, length), llvm::formatv(" {0}={1}", key, value));
}
