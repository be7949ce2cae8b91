//===- Commands.h - The commands of nnc -------------------------*- C++ -*-===//

#ifndef NNC_TOOLS_COMMANDS_COMMANDS_H
#define NNC_TOOLS_COMMANDS_COMMANDS_H

#include "Arguments.h"

#include "llvm/Support/Error.h"

namespace nnc::tool {

llvm::Error compileCommand(const Arguments &args);
llvm::Error runCommand(const Arguments &args);
llvm::Error benchCommand(const Arguments &args);
llvm::Error testCommand(const Arguments &args);
llvm::Error verifyCommand(const Arguments &args);
llvm::Error inspectCommand(const Arguments &args);
llvm::Error devicesCommand(const Arguments &args);
llvm::Error configCommand(const Arguments &args);

} // namespace nnc::tool

#endif // NNC_TOOLS_COMMANDS_COMMANDS_H
