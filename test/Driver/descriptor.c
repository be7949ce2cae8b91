// What an object shares, and where it asks a GPU for barriers.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/diamond.mlir --reference -o diamond.o
// RUN: %cc -I. %s diamond.o %libs -o app && ./app

#include "check.h"
#include "diamond.h"

#include <nnc/model.h>

int main(void) {
  const nnc_model *model = diamond_model();
  const nnc_variant *variant = model->variants;
  const nnc_launch *launches = variant->launches;
  EXPECT(variant->launch_count == 3 && variant->kernel_count == 1);
  EXPECT(strcmp(launches[1].name, "right") == 0);
  EXPECT(variant->registers[launches[1].flops] == 16);
  EXPECT(launches[1].flags == 0 && launches[2].flags == NNC_LAUNCH_BARRIER);

  // One copy of the used constant, and the slack after it.
  const float *weights = model->weights;
  EXPECT(model->weights_size == 16 + 64 && (uintptr_t)weights % 64 == 0);
  EXPECT(weights[0] == 1 && weights[3] == 4);
  return 0;
}
