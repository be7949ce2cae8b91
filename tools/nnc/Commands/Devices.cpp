//===- Devices.cpp - nnc devices ------------------------------------------===//

#include "Commands/Commands.h"
#include "Units.h"

#include "nnc/runtime.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

static void printCpu() {
  SmallVector<StringRef> present;
  StringMap<bool> features = sys::getHostCPUFeatures();
  for (const auto &[name, isPresent] : features)
    if (isPresent)
      present.push_back(name);
  sort(present);
  outs() << "cpu: " << sys::getHostCPUName() << ", " << sys::getProcessTriple()
         << ", " << formatCount(nnc_default_thread_count(), "thread")
         << "\n  features: " << join(present, " ") << "\n";
}

Error tool::devicesCommand(const Arguments &) {
  printCpu();
  return Error::success();
}
