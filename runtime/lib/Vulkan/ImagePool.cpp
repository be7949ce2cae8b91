//===- ImagePool.cpp - The images that stand in for tensors ---------------===//

#include "Vulkan/ImagePool.h"

namespace nnc::runtime::vulkan {

ImagePool::~ImagePool() {
  for (Entry &entry : entries)
    dispose(entry.image);
}

nnc_status ImagePool::find(Key key, Stream &stream, Binding &binding) {
  Entry *entry =
      std::find_if(entries.begin(), entries.end(),
                   [&](const Entry &entry) { return entry.key == key; });
  if (entry == entries.end()) {
    NNC_TRY(entries.push({key}));
    entry = entries.end() - 1;
    entry->image = create<Image>();
    if (!entry->image)
      return failOutOfMemory(sizeof(Image));
    NNC_TRY(entry->image->initialize(device, key.kind, key.bytes));
    NNC_TRY(stream.prepare(*entry->image));
  }
  entry->isUsed = true;
  binding = {{}, entry->image->handle, entry->image->view};
  return NNC_OK;
}

void ImagePool::sweep(Stream &stream) {
  size_t kept = 0;
  for (Entry &entry : entries) {
    if (std::exchange(entry.isUsed, false)) {
      entries[kept++] = entry;
      continue;
    }
    stream.forget();
    dispose(entry.image);
  }
  entries.truncate(kept);
}

void ImagePool::abandon() {
  for (Entry &entry : entries)
    entry.isUsed = false;
}

} // namespace nnc::runtime::vulkan
