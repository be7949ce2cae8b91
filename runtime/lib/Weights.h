//===- Weights.h - Find a model's weights image -----------------*- C++ -*-===//

#ifndef NNC_RUNTIME_WEIGHTS_H
#define NNC_RUNTIME_WEIGHTS_H

#include "System.h"

namespace nnc::runtime {

/// The image in the object, or a mapping of the side file.
class Weights {
public:
  Weights() = default;
  Weights(const Weights &) = delete;
  Weights &operator=(const Weights &) = delete;
  ~Weights();

  /// `path` overrides where a side file is looked for.
  nnc_status open(const nnc_model &model, const char *path);
  const void *getImage() const { return image; }

private:
  const void *image = nullptr;
  MappedFile file;
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_WEIGHTS_H
