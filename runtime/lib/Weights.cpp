//===- Weights.cpp - Find a model's weights image -------------------------===//

#include "Weights.h"
#include "nnc/model.h"

#include <stdio.h>
#include <string.h>

using namespace nnc::runtime;

/// Writes the path of the side file, beside the module that holds the model.
static void getDefaultPath(const nnc_model &model, char (&path)[maxPathBytes]) {
  size_t folderLength = 0;
  if (getModulePath(model.weights_file, path))
    for (size_t i = 0; path[i]; ++i)
      if (path[i] == '/' || path[i] == '\\')
        folderLength = i + 1;
  snprintf(path + folderLength, maxPathBytes - folderLength, "%s",
           model.weights_file);
}

/// Returns what is wrong with the file, or null.
static const char *findProblem(const nnc_model &model, MappedFile file) {
  if (!file.data)
    return "cannot be opened; put it there, or set nnc_options.weights_path";
  const auto *header = reinterpret_cast<const nnc_weights_header *>(file.data);
  if (file.size < sizeof *header ||
      memcmp(header->magic, NNC_WEIGHTS_MAGIC, sizeof header->magic) != 0)
    return "is not a weights file";
  if (header->version > NNC_WEIGHTS_VERSION)
    return "needs a newer runtime";
  if (header->size != model.weights_size || header->hash != model.weights_hash)
    return "belongs to another compilation";
  if (file.size < NNC_WEIGHTS_OFFSET + model.weights_size)
    return "is cut off";
  return nullptr;
}

Weights::~Weights() {
  if (file.data)
    unmapFile(file);
}

nnc_status Weights::open(const nnc_model &model, const char *path) {
  if (!model.weights_file) {
    image = model.weights;
    return NNC_OK;
  }
  char defaultPath[maxPathBytes];
  if (!path) {
    getDefaultPath(model, defaultPath);
    path = defaultPath;
  }
  file = mapFile(path);
  if (const char *problem = findProblem(model, file))
    return nnc_fail(NNC_INVALID_WEIGHTS, "the weights file '%s' %s", path,
                    problem);
  image = file.data + NNC_WEIGHTS_OFFSET;
  return NNC_OK;
}
