//===- Features.h - Choose a variant that this CPU can run ------*- C++ -*-===//

#ifndef NNC_RUNTIME_CPU_FEATURES_H
#define NNC_RUNTIME_CPU_FEATURES_H

#include "nnc/model.h"

namespace nnc::runtime {

/// Picks the first variant whose features this CPU has, among those called
/// `name` unless that is null.
nnc_status chooseCpuVariant(const nnc_model &model, const char *name,
                            const nnc_variant *&variant);

} // namespace nnc::runtime

#endif // NNC_RUNTIME_CPU_FEATURES_H
