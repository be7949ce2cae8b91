//===- Arguments.cpp - The parsed command line ----------------------------===//

#include "Arguments.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

#include <cmath>

using namespace llvm;
using namespace llvm::opt;
using namespace nnc::tool;

#define OPTTABLE_STR_TABLE_CODE
#include "Options.inc"
#undef OPTTABLE_STR_TABLE_CODE

#define OPTTABLE_PREFIXES_TABLE_CODE
#include "Options.inc"
#undef OPTTABLE_PREFIXES_TABLE_CODE

static constexpr OptTable::Info optionInfos[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "Options.inc"
#undef OPTION
};

const OptTable &nnc::tool::getOptionTable() {
  static const struct Table : GenericOptTable {
    Table()
        : GenericOptTable(OptionStrTable, OptionPrefixesTable, optionInfos) {
      setDashDashParsing(true);
    }
  } table;
  return table;
}

void nnc::tool::usageError(const Twine &message) {
  WithColor::error(errs(), "nnc") << message << "\n";
  std::exit(2);
}

Arguments::Arguments(StringRef command, CommandVisibility visibility,
                     ArrayRef<const char *> words)
    : command(command) {
  const OptTable &table = getOptionTable();
  unsigned missingIndex = 0, missingCount = 0;
  list = table.ParseArgs(words, missingIndex, missingCount,
                         Visibility(visibility));
  if (const Arg *unknown = list.getLastArg(OPT_UNKNOWN)) {
    StringRef word = unknown->getValue();
    std::string nearest;
    bool isClose = table.findNearest(word.split('=').first, nearest,
                                     Visibility(visibility), 3) <= 2;
    usageError(formatv("'nnc {0}' has no option '{1}'; {2}", command, word,
                       isClose ? "did you mean '" + nearest + "'?"
                               : "see 'nnc " + command.str() + " --help'"));
  }
  if (missingCount)
    usageError(formatv("'{0}' needs a value", words[missingIndex]));
}

SmallVector<StringRef> Arguments::getAll(OptionID option) const {
  SmallVector<StringRef> values;
  for (const Arg *arg : list.filtered(option))
    values.push_back(arg->getValue());
  return values;
}

SmallVector<StringRef> Arguments::getList(OptionID option) const {
  SmallVector<StringRef> items;
  for (StringRef value : getAll(option))
    value.split(items, ',');
  return items;
}

Assignment Assignment::parse(StringRef text) {
  if (!text.contains('='))
    return {"", text};
  for (size_t at : seq(text.size()))
    if (text[at] == '=' && sys::fs::exists(text.drop_front(at + 1)))
      return {text.take_front(at), text.drop_front(at + 1)};
  auto [name, value] = text.rsplit('=');
  return {name, value};
}

SmallVector<Assignment> Arguments::getAssignments(OptionID option) const {
  SmallVector<Assignment> assignments;
  for (StringRef text : getAll(option)) {
    auto [name, value] = Assignment::parse(text);
    if (name.empty() || value.empty())
      reject(option, text,
             Twine("; write ") + getOptionTable().getOptionMetaVar(option));
    assignments.push_back({name, value});
  }
  return assignments;
}

std::optional<int64_t> Arguments::getInteger(OptionID option, int64_t lowest,
                                             int64_t highest) const {
  if (!has(option))
    return std::nullopt;
  int64_t value = 0;
  if (get(option).getAsInteger(10, value) || value < lowest || value > highest)
    reject(option, get(option),
           formatv("; give a whole number from {0} to {1}", lowest, highest));
  return value;
}

std::optional<double> Arguments::getPositive(OptionID option) const {
  if (!has(option))
    return std::nullopt;
  double value = 0;
  if (get(option).getAsDouble(value) || !std::isfinite(value) || value <= 0)
    reject(option, get(option), "; give a positive number");
  return value;
}

StringRef Arguments::getOperand(StringRef what) const {
  SmallVector<StringRef> operands = getAll(OPT_INPUT);
  if (operands.empty())
    usageError(formatv("give {0}; see 'nnc {1} --help'", what, command));
  if (operands.size() > 1)
    usageError(formatv("unexpected argument '{0}'", operands[1]));
  return operands.front();
}

ArgStringList Arguments::renderOptions(OptionID excluded) const {
  ArgStringList words;
  for (const Arg *arg : list)
    if (!arg->getOption().matches(OPT_INPUT) &&
        !arg->getOption().matches(excluded))
      arg->render(list, words);
  return words;
}

void Arguments::reject(OptionID option, StringRef value, const Twine &advice) {
  usageError("'" + value + "' is not a value for " +
             getOptionTable().getOptionPrefixedName(option) + advice);
}
