//===- Files.cpp - Scratch files, and outputs made all at once ------------===//

#include "nnc/Driver/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

using namespace llvm;
using namespace nnc;

Expected<ScratchFolder> ScratchFolder::create() {
  SmallString<128> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("nnc", folder))
    return createStringError("cannot make a temporary folder: " +
                             error.message());
  return ScratchFolder(folder);
}

ScratchFolder::~ScratchFolder() {
  if (!folder.empty())
    std::ignore = sys::fs::remove_directories(folder);
}

std::string ScratchFolder::getPath(const Twine &name) const {
  std::string path = (folder + "/" + name).str();
  if (isRemovedOnSignal)
    sys::RemoveFileOnSignal(path);
  return path;
}

static Error failToWrite(StringRef path, std::error_code error) {
  return createStringError("cannot write '" + path + "': " + error.message());
}

Error nnc::closeFile(raw_fd_ostream &os, StringRef path) {
  os.close();
  std::error_code error = os.error();
  os.clear_error();
  return error ? failToWrite(path, error) : Error::success();
}

Error nnc::writeFile(StringRef path,
                     function_ref<void(raw_fd_ostream &)> write) {
  std::error_code error;
  raw_fd_ostream os(path, error);
  if (error)
    return failToWrite(path, error);
  write(os);
  return closeFile(os, path);
}

/// Moves a file, also between file systems.
static std::error_code moveFile(StringRef from, StringRef to) {
  if (!sys::fs::rename(from, to))
    return {};
  ErrorOr<sys::fs::perms> permissions = sys::fs::getPermissions(from);
  if (!permissions)
    return permissions.getError();
  if (std::error_code error = sys::fs::copy_file(from, to))
    return error;
  // Not every file system keeps permissions.
  std::ignore = sys::fs::setPermissions(to, *permissions);
  return {};
}

Error nnc::publish(ArrayRef<Output> outputs) {
  SmallVector<std::string> staged;
  scope_exit removeLeftovers([&] {
    for (const std::string &path : staged)
      std::ignore = sys::fs::remove(path);
  });
  for (const Output &output : outputs) {
    if (sys::fs::is_directory(output.path))
      return failToWrite(output.path,
                         make_error_code(std::errc::is_a_directory));
    SmallString<128> name, path(sys::path::parent_path(output.path));
    sys::fs::createUniquePath(".nnc-%%%%%%%%%%%%", name,
                              /*MakeAbsolute=*/false);
    sys::path::append(path, name);
    staged.emplace_back(path);
    sys::RemoveFileOnSignal(path);
    if (std::error_code error = moveFile(output.scratchPath, path))
      return failToWrite(output.path, error);
  }
  for (auto [output, path] : zip(outputs, staged))
    if (std::error_code error = sys::fs::rename(path, output.path))
      return failToWrite(output.path, error);
  return Error::success();
}

Expected<std::string> nnc::findInstalled(StringRef relativePath) {
  std::string program = sys::fs::getMainExecutable(
      "nnc", reinterpret_cast<void *>(&nnc::findInstalled));
  SmallString<128> path(
      sys::path::parent_path(sys::path::parent_path(program)));
  sys::path::append(path, relativePath);
  if (!sys::fs::exists(path))
    return createStringError("'" + path + "' is missing from this copy of nnc");
  return std::string(path);
}
