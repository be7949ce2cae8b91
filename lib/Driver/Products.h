//===- Products.h - The types that a model multiplies in --------*- C++ -*-===//

#ifndef NNC_LIB_DRIVER_PRODUCTS_H
#define NNC_LIB_DRIVER_PRODUCTS_H

#include "nnc/Driver/Driver.h"

namespace nnc {

/// The sums of products in a model that has been lowered to kernels.
std::vector<Product> listProducts(mlir::ModuleOp model);

} // namespace nnc

#endif // NNC_LIB_DRIVER_PRODUCTS_H
