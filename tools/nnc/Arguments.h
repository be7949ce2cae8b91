//===- Arguments.h - The parsed command line --------------------*- C++ -*-===//

#ifndef NNC_TOOLS_ARGUMENTS_H
#define NNC_TOOLS_ARGUMENTS_H

#include "nnc/Support/Suggest.h"

#include "llvm/Option/ArgList.h"
#include "llvm/Option/OptTable.h"

#include <optional>

namespace nnc::tool {

enum OptionID {
  OPT_INVALID = 0,
#define OPTION(...) LLVM_MAKE_OPT_ID(__VA_ARGS__),
#include "Options.inc"
#undef OPTION
};

enum CommandVisibility {
  ForCompile = 1 << 1,
  ForRun = 1 << 2,
  ForBench = 1 << 3,
  ForTest = 1 << 4,
  ForVerify = 1 << 5,
  ForInspect = 1 << 6,
  ForDevices = 1 << 7,
  ForConfig = 1 << 8,
};

const llvm::opt::OptTable &getOptionTable();

/// Prints the message and exits with status 2.
[[noreturn]] void usageError(const llvm::Twine &message);

struct Assignment {
  /// A name or a path may hold '=' too, so this splits where the rest names a
  /// file, or else at the last one. Without any, the name is empty.
  static Assignment parse(llvm::StringRef text);

  llvm::StringRef name, value;
};

/// The arguments of one command. Anything malformed is a usage error.
class Arguments {
public:
  Arguments(llvm::StringRef command, CommandVisibility visibility,
            llvm::ArrayRef<const char *> words);

  /// `option` may be a group.
  bool has(OptionID option) const { return list.hasArg(option); }
  llvm::StringRef get(OptionID option) const {
    return list.getLastArgValue(option);
  }
  llvm::SmallVector<llvm::StringRef> getAll(OptionID option) const;
  /// The values of all occurrences, split at commas.
  llvm::SmallVector<llvm::StringRef> getList(OptionID option) const;
  llvm::SmallVector<Assignment> getAssignments(OptionID option) const;

  std::optional<int64_t> getInteger(OptionID option, int64_t lowest,
                                    int64_t highest) const;
  std::optional<double> getPositive(OptionID option) const;

  template <typename T>
  std::optional<T> getChoice(
      OptionID option,
      std::initializer_list<std::pair<llvm::StringRef, T>> choices) const {
    if (!has(option))
      return std::nullopt;
    llvm::SmallVector<llvm::StringRef> names;
    for (auto [name, value] : choices) {
      if (name == get(option))
        return value;
      names.push_back(name);
    }
    reject(option, get(option), suggest(get(option), names));
  }

  /// The one word that is not an option. `what` names it in messages.
  llvm::StringRef getOperand(llvm::StringRef what) const;
  /// The options other than `excluded`, to give to another nnc process.
  llvm::opt::ArgStringList renderOptions(OptionID excluded) const;

  [[noreturn]] static void reject(OptionID option, llvm::StringRef value,
                                  const llvm::Twine &advice);

private:
  llvm::StringRef command;
  llvm::opt::InputArgList list;
};

} // namespace nnc::tool

#endif // NNC_TOOLS_ARGUMENTS_H
