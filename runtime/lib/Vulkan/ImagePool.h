//===- ImagePool.h - The images that stand in for tensors -------*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_IMAGEPOOL_H
#define NNC_RUNTIME_VULKAN_IMAGEPOOL_H

#include "Vulkan/Stream.h"

namespace nnc::runtime::vulkan {

class ImagePool {
public:
  explicit ImagePool(Device &device) : device(device) {}
  ~ImagePool();

  /// Tensors that agree in all of this are never live at once.
  struct Key {
    bool operator==(const Key &) const = default;

    uint64_t offset, bytes;
    uint32_t kind;
  };

  nnc_status find(Key key, Stream &stream, Binding &binding);

  /// Before a run, frees the images that the last one did not use.
  void sweep(Stream &stream);
  /// After a failure, when images may not be ready: the next sweep frees all.
  void abandon();

private:
  struct Entry {
    Key key;
    Image *image;
    bool isUsed;
  };

  Device &device;
  Vector<Entry> entries;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_IMAGEPOOL_H
