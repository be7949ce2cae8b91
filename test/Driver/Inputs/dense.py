"""Prints a model that multiplies by a matrix whose element n is n mod 251."""

values = ", ".join(f"{n % 251}.0" for n in range(100 * 127))
print(f"""
!x = !nn.tensor<[7, 100] f32>
!w = !nn.tensor<[100, 127] f32>
!y = !nn.tensor<[7, 127] f32>
func.func @model(%x: !x) -> !y {{
  %w = nn.constant dense<[{values}]> : tensor<12700xf32> -> !w
  %y = nn.matmul %x, %w : (!x, !w) -> !y
  return %y : !y
}}""")
