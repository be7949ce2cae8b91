// Weights in the object, and in a side file that must be the object's own.
//
// RUN: rm -rf %t && mkdir -p %t/other && cd %t
// RUN: cp %root/test/runtime/Inputs/lookup.mlir .
// RUN: sed s/30.0/31.0/ lookup.mlir > changed.mlir
// RUN: nnc compile changed.mlir --external-weights -o other/lookup.o
// RUN: nnc compile lookup.mlir --external-weights -o lookup.o
// RUN: head -c 4100 lookup.weights > cut
// RUN: %cc -I. %s lookup.o %libs -o app
//
// The file is found beside the program, wherever that is started.
// RUN: (cd other && env PATH=%t app) | FileCheck %s
// CHECK: y = 30
//
// RUN: ./app other/lookup.weights | FileCheck %s --check-prefix=BAD -DWHY=belongs
// RUN: ./app cut | FileCheck %s --check-prefix=BAD -DWHY="is cut off"
// RUN: ./app app | FileCheck %s --check-prefix=BAD -DWHY="is not a weights"
// RUN: ./app none | FileCheck %s --check-prefix=BAD -DWHY="cannot be opened"
// BAD: the weights file '{{.*}}' [[WHY]]
//
// A shared library finds it beside itself.
// RUN: nnc compile changed.mlir --external-weights -o other/lookup.so
// RUN: %cc -I. %s other/lookup.so -o app
// RUN: ./app | FileCheck %s --check-prefix=SHARED
// SHARED: y = 31

#include "check.h"
#include "lookup.h"

int main(int argc, char **argv) {
  nnc_options options = NNC_OPTIONS_INIT;
  nnc_session *session;
  options.weights_path = argc > 1 ? argv[1] : NULL;
  if (nnc_session_create(lookup_model(), &options, &session) ==
      NNC_INVALID_WEIGHTS)
    return puts(nnc_last_error()) < 0;
  int64_t id = 2;
  float y;
  EXPECT_OK(lookup_run(session, &id, &y));
  printf("y = %g\n", y);
  nnc_session_destroy(session);
  return 0;
}
