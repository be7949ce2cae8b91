//===- Library.cpp - A compiled model in this process ---------------------===//

#include "Compilation.h"

#include "nnc/model.h"

#include "llvm/Object/ObjectFile.h"

#include <dlfcn.h>

using namespace llvm;
using namespace nnc;

struct Library::Impl {
  ~Impl() {
    if (handle)
      dlclose(handle);
  }

  void *handle = nullptr;
  /// The library's descriptor, but with this program's backend, since it is
  /// this program's runtime that will make the sessions.
  nnc_model model = {};
  /// Keeps the weights file of a temporary library.
  std::optional<ScratchFolder> folder;
};

Library::Library(std::unique_ptr<Impl> impl) : impl(std::move(impl)) {}
Library::Library(Library &&) noexcept = default;
Library &Library::operator=(Library &&) noexcept = default;
Library::~Library() = default;

const nnc_model *Library::getModel() const { return &impl->model; }

Expected<Library> Library::open(StringRef path) {
  auto fail = [&](const Twine &problem) {
    return createStringError(path + ": " + problem);
  };
  // The loader would crash on a file that is cut off.
  if (auto file = object::ObjectFile::createObjectFile(path); !file)
    return fail("cannot be read as a shared library: " +
                toString(file.takeError()));
  std::string located = ((path.contains('/') ? "" : "./") + path).str();
  auto impl = std::make_unique<Impl>();
  impl->handle = dlopen(located.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!impl->handle)
    return createStringError(dlerror());
  auto *entry = reinterpret_cast<const nnc_model *(*)()>(
      dlsym(impl->handle, NNC_LIBRARY_ENTRY));
  if (!entry)
    return fail("not a library made by nnc compile");
  if (entry()->version > NNC_MODEL_VERSION)
    return fail("made by a newer release of nnc");

  impl->model = *entry();
  impl->model.backend = nnc_cpu_backend;
  if (impl->model.target == NNC_TARGET_VULKAN) {
#ifdef NNC_ENABLE_VULKAN
    impl->model.backend = nnc_vulkan_backend;
#else
    return fail("this copy of nnc was built without Vulkan");
#endif
  }
  return Library(std::move(impl));
}

Expected<Library> Library::build(Model model, const CompileOptions &options) {
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  Expected<Artifacts> artifacts =
      compileInto(*scratch, std::move(model), options, "model.so");
  if (!artifacts)
    return artifacts.takeError();
  Expected<Library> library = open(artifacts->outputs.back().scratchPath);
  if (library && library->getModel()->weights_file)
    library->impl->folder.emplace(std::move(*scratch));
  return library;
}
