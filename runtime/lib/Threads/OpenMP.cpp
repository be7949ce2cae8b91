//===- OpenMP.cpp - Helpers from an OpenMP library ------------------------===//

#include "CPU/Helpers.h"

// GCC's, LLVM's and Intel's libraries all export this entry point, so the
// application may link whichever it already uses.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void GOMP_parallel(void (*body)(void *), void *argument,
                              unsigned threads, unsigned flags);
extern "C" int omp_get_thread_num();
// NOLINTEND(readability-identifier-naming)

namespace nnc::runtime {

struct Helpers {
  Team &team;
};

Helpers *createHelpers(Team &team) { return create<Helpers>(Helpers{team}); }

void destroyHelpers(Helpers *helpers) { dispose(helpers); }

void runWithHelpers(Helpers &helpers, void (*lead)(void *), void *argument) {
  auto region = [&] {
    if (int member = omp_get_thread_num())
      helpers.team.help(member);
    else
      lead(argument);
  };
  GOMP_parallel([](void *body) { (*static_cast<decltype(region) *>(body))(); },
                &region, helpers.team.getSize(), 0);
}

} // namespace nnc::runtime
