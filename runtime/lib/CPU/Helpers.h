//===- Helpers.h - The runtime's own threads --------------------*- C++ -*-===//
//
// Threads/ has two implementations, of which a library holds one.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_CPU_HELPERS_H
#define NNC_RUNTIME_CPU_HELPERS_H

#include "CPU/Team.h"

namespace nnc::runtime {

/// The threads that act as members 1 and up of a team.
struct Helpers;

/// Returns null if memory runs out. The team must outlive the result.
Helpers *createHelpers(Team &team);
void destroyHelpers(Helpers *helpers);

/// Sends the threads to help the team, and calls `lead(argument)` on this one.
void runWithHelpers(Helpers &helpers, void (*lead)(void *), void *argument);

} // namespace nnc::runtime

#endif // NNC_RUNTIME_CPU_HELPERS_H
