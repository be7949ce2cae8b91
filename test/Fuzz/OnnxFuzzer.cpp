//===- OnnxFuzzer.cpp - A libFuzzer target for the ONNX reader ------------===//
//
// A change of bytes seldom leaves a file that protobuf parses, so most changes
// are to one field at some depth of the message.
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"

#include <google/protobuf/unknown_field_set.h>

using namespace nnc;
using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

void fuzz::run(llvm::StringRef input) {
  import(importOnnx, writeFile("model.onnx", input));
}

/// Changes one element, if these are the elements of an `int64` tensor.
static void mutateLeaf(std::string &bytes, fuzz::Random &random) {
  if (bytes.empty() || bytes.size() % 8 != 0 || random() % 4 == 0)
    return fuzz::mutateBytes(bytes);
  int64_t value = fuzz::pickInteger(random);
  std::memcpy(&bytes[random() % (bytes.size() / 8) * 8], &value, 8);
}

void fuzz::mutate(std::string &input, Random &random) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(input) || fields.empty())
    return mutateLeaf(input, random);
  int index = random() % fields.field_count();
  UnknownField *field = fields.mutable_field(index);
  unsigned choice = random() % 24;
  if (choice == 0)
    fields.DeleteSubrange(index, 1);
  else if (choice == 1)
    fields.AddField(UnknownField(*field));
  else if (field->type() == UnknownField::TYPE_VARINT)
    field->set_varint(pickInteger(random));
  else if (field->type() == UnknownField::TYPE_FIXED32)
    field->set_fixed32(std::bit_cast<uint32_t>(
        static_cast<float>(pickInteger(random)) / (random() % 4)));
  else if (field->type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    std::string inner(field->length_delimited());
    mutate(inner, random);
    field->set_length_delimited(inner);
  }
  (void)fields.SerializeToString(&input);
}
