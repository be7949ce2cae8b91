//===- Linker.cpp - From objects to the file that was asked for -----------===//

#include "Linker.h"

#include "nnc/Driver/Files.h"
#include "nnc/Driver/Installed.h"

#include "lld/Common/Driver.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Path.h"

#include <link.h>
#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;
using namespace nnc;

/// lld writes through a mapping, where a full disk is a crash and not an error.
static Error checkRoom(ArrayRef<std::string> inputs, StringRef output) {
  constexpr uint64_t kTablesAndPadding = 64 << 10;
  uint64_t needed = kTablesAndPadding;
  for (const std::string &input : inputs)
    if (uint64_t size = 0; !sys::fs::file_size(input, size))
      needed += size;
  auto space = sys::fs::disk_space(sys::path::parent_path(output));
  // Some file systems report no sizes.
  if (!space || space->capacity == 0 || space->available >= needed)
    return Error::success();
  return createFileError(output,
                         make_error_code(std::errc::no_space_on_device));
}

static Error runLinker(std::vector<std::string> arguments,
                       ArrayRef<std::string> inputs, StringRef output) {
  if (Error error = checkRoom(inputs, output))
    return error;
  append_range(arguments, inputs);
  // The weights are most of the work, and one thread copies them fastest.
  append_values(arguments, "--threads=1", "-z", "noexecstack", "-o",
                output.str());
  SmallVector<const char *> argv = {"ld.lld"};
  for (const std::string &argument : arguments)
    argv.push_back(argument.c_str());

  std::string log;
  raw_string_ostream os(log);
  // lld keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  if (lld::lldMain(argv, os, os, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return createStringError("linking failed: " + StringRef(log).rtrim());
  return Error::success();
}

Error nnc::mergeObjects(ArrayRef<std::string> objects, StringRef output) {
  if (objects.size() == 1)
    return errorCodeToError(sys::fs::rename(objects.front(), output));
  return runLinker({"--relocatable"}, objects, output);
}

Error nnc::writeStaticLibrary(StringRef object, const Triple &triple,
                              StringRef output) {
  Expected<NewArchiveMember> member =
      NewArchiveMember::getFile(object, /*Deterministic=*/true);
  if (!member)
    return member.takeError();
  member->MemberName = sys::path::filename(object);
  return tryWriteFile(output, [&](raw_ostream &os) {
    return writeArchiveToStream(
        os, *member, SymtabWritingMode::NormalSymtab,
        object::Archive::getDefaultKindForTriple(triple),
        /*Deterministic=*/true, /*Thin=*/false);
  });
}

/// The parts of the C library that this process has loaded. Linking with those
/// needs no development files.
static std::vector<std::string> findSystemLibraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info *library, size_t, void *found) {
        StringRef name = sys::path::filename(library->dlpi_name);
        if (is_contained({"libc", "libm", "libdl", "libpthread", "libgcc_s"},
                         name.split('.').first) ||
            name.starts_with("ld-"))
          static_cast<decltype(paths) *>(found)->push_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

Error nnc::linkSharedLibrary(ArrayRef<std::string> objects, StringRef prefix,
                             nnc_target target, StringRef output) {
  Expected<std::string> runtime =
      findInstalled("lib/libnnc_runtime_standalone.a");
  if (!runtime)
    return runtime.takeError();
  std::vector<std::string> inputs(objects.begin(), objects.end());
  inputs.push_back(*runtime);
  std::vector<std::string> arguments = {
      "--shared",
      "--no-undefined",
      "--gc-sections",
      "--eh-frame-hdr",
      "--as-needed",
      "--undefined=nnc_session_create",
      ("--defsym=" NNC_LIBRARY_ENTRY "=" + prefix + "_model").str()};
  append_range(arguments, findSystemLibraries());
  // The library exports the whole C API; a CPU model leaves out Vulkan's part.
  if (target == NNC_TARGET_VULKAN)
    arguments.emplace_back("--whole-archive");
  return runLinker(arguments, inputs, output);
}
