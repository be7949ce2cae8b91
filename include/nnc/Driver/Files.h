//===- Files.h - Scratch files, and outputs made all at once ----*- C++ -*-===//

#ifndef NNC_DRIVER_FILES_H
#define NNC_DRIVER_FILES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

namespace nnc {

/// A temporary folder, removed with all that is in it.
class ScratchFolder {
public:
  static llvm::Expected<ScratchFolder> create();
  ScratchFolder(ScratchFolder &&other) noexcept
      : folder(std::exchange(other.folder, {})),
        isRemovedOnSignal(other.isRemovedOnSignal) {}
  ~ScratchFolder();

  std::string getPath(const llvm::Twine &name) const;
  /// Has the files that are named from now on removed if a signal ends the
  /// process. LLVM keeps their names for good, so it suits one-off commands.
  void removeOnSignal() { isRemovedOnSignal = true; }

private:
  explicit ScratchFolder(llvm::StringRef folder) : folder(folder) {}
  std::string folder;
  bool isRemovedOnSignal = false;
};

/// Closes a file, and reports whatever went wrong in writing it.
llvm::Error closeFile(llvm::raw_fd_ostream &os, llvm::StringRef path);

llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_fd_ostream &)> write);

/// The same, for a `write` that can fail by itself.
llvm::Error
tryWriteFile(llvm::StringRef path,
             llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);

struct Output {
  std::string scratchPath, path;
};

/// Moves scratch files to their places. None is replaced until all have reached
/// their folder, so a full disk or a bad path changes nothing. Links are
/// followed; a device, a pipe and "-" for standard output are written in place.
llvm::Error publish(llvm::ArrayRef<Output> outputs);

/// Publishes what `write` prints, unless it fails.
llvm::Error
writeOutput(llvm::StringRef path,
            llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);

} // namespace nnc

#endif // NNC_DRIVER_FILES_H
