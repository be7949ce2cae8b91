//===- Files.cpp - Scratch files, and outputs made all at once ------------===//

#include "nnc/Driver/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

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

Error nnc::tryWriteFile(StringRef path,
                        function_ref<Error(raw_ostream &)> write) {
  Error failure = Error::success();
  Error written = writeFile(path, [&](raw_ostream &os) {
    failure = joinErrors(std::move(failure), write(os));
  });
  return joinErrors(std::move(failure), std::move(written));
}

/// Gives the copy its name only once it is whole, if the file system can, so
/// that even a killed process leaves no part of it.
static std::error_code copyFile(StringRef from, StringRef to) {
  std::string folder = sys::path::parent_path(to).str();
  int file = open(folder.empty() ? "." : folder.c_str(),
                  O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file >= 0) {
    scope_exit closeCopy([&] { close(file); });
    if (std::error_code error = sys::fs::copy_file(from, file))
      return error;
    std::string link = "/proc/self/fd/" + std::to_string(file);
    if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, to.str().c_str(),
               AT_SYMLINK_FOLLOW) == 0)
      return {};
  }
  return sys::fs::copy_file(from, to);
}

/// Moves a file, also between file systems.
static std::error_code moveFile(StringRef from, StringRef to) {
  if (!sys::fs::rename(from, to))
    return {};
  ErrorOr<sys::fs::perms> permissions = sys::fs::getPermissions(from);
  if (!permissions)
    return permissions.getError();
  if (std::error_code error = copyFile(from, to))
    return error;
  // Not every file system keeps permissions.
  std::ignore = sys::fs::setPermissions(to, *permissions);
  return {};
}

/// The file that writing to `path` would change or create.
static std::string followLinks(StringRef path) {
  constexpr int maxLinks = 40;
  std::filesystem::path current = path.str();
  for (int links = 0; links < maxLinks; ++links) {
    std::error_code error;
    std::filesystem::path target =
        std::filesystem::read_symlink(current, error);
    if (error)
      break;
    current = current.parent_path() / target;
  }
  return current;
}

/// The standard stream that `path` names, if any. It may be appending to a
/// file.
static raw_fd_ostream *getStandardStream(StringRef path) {
  sys::fs::file_status file, stream;
  auto isOpenAs = [&](int descriptor) {
    return !sys::fs::status(path, file) &&
           !sys::fs::status(descriptor, stream) &&
           sys::fs::equivalent(file, stream);
  };
  if (path == "-" || isOpenAs(STDOUT_FILENO))
    return &outs();
  return isOpenAs(STDERR_FILENO) ? &errs() : nullptr;
}

/// Whether `path` is a stream, a device or a pipe, which must not be replaced.
static bool isWrittenInPlace(StringRef path) {
  sys::fs::file_status status;
  if (std::error_code error = sys::fs::status(path, status))
    return path == "-" || error == std::errc::too_many_symbolic_link_levels;
  return !sys::fs::is_regular_file(status) || getStandardStream(path);
}

static Error writeInPlace(const Output &output) {
  auto contents = MemoryBuffer::getFile(output.scratchPath);
  if (!contents)
    return failToWrite(output.path, contents.getError());
  auto write = [&](raw_fd_ostream &os) { os << (*contents)->getBuffer(); };
  raw_fd_ostream *stream = getStandardStream(output.path);
  if (!stream)
    return writeFile(output.path, write);
  write(*stream);
  return Error::success();
}

Error nnc::publish(ArrayRef<Output> outputs) {
  SmallVector<Output> staged, inPlace;
  scope_exit removeLeftovers([&] {
    for (const Output &output : staged)
      std::ignore = sys::fs::remove(output.scratchPath);
  });
  for (const Output &output : outputs) {
    if (output.path != "-" && sys::fs::is_directory(output.path))
      return failToWrite(output.path,
                         make_error_code(std::errc::is_a_directory));
    if (isWrittenInPlace(output.path)) {
      inPlace.push_back(output);
      continue;
    }
    std::string target = followLinks(output.path);
    SmallString<128> name, path(sys::path::parent_path(target));
    sys::fs::createUniquePath(".nnc-%%%%%%%%%%%%", name,
                              /*MakeAbsolute=*/false);
    sys::path::append(path, name);
    staged.push_back({std::string(path), target});
    sys::RemoveFileOnSignal(path);
    if (std::error_code error = moveFile(output.scratchPath, path))
      return failToWrite(output.path, error);
  }
  for (const Output &output : inPlace)
    if (Error error = writeInPlace(output))
      return error;
  for (const Output &output : staged)
    if (std::error_code error =
            sys::fs::rename(output.scratchPath, output.path))
      return failToWrite(output.path, error);
  return Error::success();
}

Error nnc::writeOutput(StringRef path,
                       function_ref<Error(raw_ostream &)> write) {
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  scratch->removeOnSignal();
  Output output{scratch->getPath("output"), path.str()};
  if (Error error = tryWriteFile(output.scratchPath, write))
    return error;
  return publish(output);
}
