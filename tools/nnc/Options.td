//===- Options.td - The options of the nnc command ---------*- tablegen -*-===//

include "llvm/Option/OptParser.td"

// An option is visible to the commands that take it.
def ForCompile : OptionVisibility;
def ForRun : OptionVisibility;
def ForBench : OptionVisibility;
def ForTest : OptionVisibility;
def ForVerify : OptionVisibility;
def ForInspect : OptionVisibility;
def ForDevices : OptionVisibility;
def ForConfig : OptionVisibility;

class Switch<string help> : Flag<["--"], !subst("_", "-", NAME)>,
                            HelpText<help>;

// Takes `--name VALUE` and `--name=VALUE`.
multiclass Valued<string value, string help> {
  defvar name = !subst("_", "-", NAME);
  def NAME : Separate<["--"], name>, MetaVarName<value>, HelpText<help>;
  def NAME#_EQ : Joined<["--"], name#"=">, Alias<!cast<Option>(NAME)>;
}

def code_group : OptionGroup<"code">, HelpText<"CODE GENERATION">;
def graph_group : OptionGroup<"graph">, HelpText<"GRAPH">;
def input_group : OptionGroup<"input">, HelpText<"INPUTS">;
def session_group : OptionGroup<"session">, HelpText<"RUNNING">;

let Visibility = [ForCompile, ForRun, ForBench, ForTest, ForVerify, ForInspect,
                  ForDevices, ForConfig] in {
def help : Switch<"Show this help">;
def h : Flag<["-"], "h">, Alias<help>;
}

let Group = code_group, Visibility = [ForCompile, ForRun, ForBench, ForTest,
                                      ForVerify, ForInspect] in {
defm target : Valued<"cpu|vulkan", "Where the model runs (default: cpu)">;
defm triple : Valued<"TRIPLE", "The platform (default: this machine's)">;
defm cpu : Valued<"NAME[,NAME...]",
                  "One variant per CPU (default: this machine's)">;
defm gpu : Valued<"portable|MxNxK/S[,...]",
                  "One variant per class of GPU (default: as --precision suits)">;
defm precision : Valued<"fp32|fp16|bf16",
                        "Narrow the inner tensors (default: fp32, none)">;
defm fp16 : Valued<"packed|storage|arithmetic",
                   "How fp16 is held and computed">;
defm keep_fp32 : Valued<"PATTERN", "Keep the matching nodes in fp32">;
defm storage : Valued<"buffer|image", "Where a Vulkan model keeps tensors">;
defm pack : Valued<"1|4|8|16", "Force a channel packing">;
def reference : Switch<"Leave out every optional optimisation">;
def verify_each : Switch<"Verify the IR after every pass">;
}

let Group = graph_group,
    Visibility = [ForCompile, ForRun, ForBench, ForVerify, ForInspect] in {
defm shape : Valued<"NAME=1x3x224x224", "Fix an input's shape">;
defm dim : Valued<"NAME=N", "Fix a named dimension">;
defm bind : Valued<"NAME=VALUE|FILE", "Turn an input into a constant">;
defm output : Valued<"NAME", "Return this tensor, not the model's outputs">;
defm custom_op : Valued<"DOMAIN.OP", "The application supplies this operator">;
}

let Group = input_group, Visibility = [ForRun, ForBench, ForVerify] in {
defm input : Valued<"[NAME=]FILE", "An input, as .npy, .pb or an image">;
}

let Group = input_group,
    Visibility = [ForCompile, ForRun, ForBench, ForVerify] in {
defm mean : Valued<"M[,M...]",
                   "Images become (pixel / 255 - mean) / std (default: 0)">;
defm std : Valued<"S[,S...]", "See --mean (default: 1)">;
def bgr : Switch<"The model wants images in blue, green, red order">;
}

let Group = session_group,
    Visibility = [ForRun, ForBench, ForTest, ForVerify] in {
defm threads : Valued<"N", "CPU threads (default: one per core)">;
defm device : Valued<"I", "The GPU, as numbered by 'nnc devices'">;
defm variant : Valued<"NAME", "Use this variant, not the best one">;
}

let Group = input_group, Visibility = [ForCompile] in
defm image : Valued<"NAME=FORMAT[,resize][,stride]",
                    "Take an input as rgb, bgr, rgba, bgra or grey bytes">;

let Visibility = [ForCompile] in {
def o : JoinedOrSeparate<["-"], "o">, MetaVarName<"OUT">,
        HelpText<"The .o, .a or .so file (default: the model's stem with .o)">;
defm name : Valued<"PREFIX", "The C prefix (default: the output's stem)">;
defm emit : Valued<"nn|kernels|llvm|asm|spirv", "Print this stage and stop">;
def external_weights : Switch<"Put the weights in a file beside the output">;
defm depfile : Valued<"FILE", "Write a make rule naming the files read">;
def quiet : Switch<"Print errors only">;
}

let Visibility = [ForRun] in {
defm output_dir : Valued<"DIR", "Write output_0.npy, ... into this folder">;
defm output_format : Valued<"npy|pb", "The format of those files">;
defm labels : Valued<"FILE", "Print the top classes; one label per line">;
defm top : Valued<"N", "How many classes to print (default: 5)">;
}

let Visibility = [ForBench] in {
defm seconds : Valued<"S", "How long to measure (default: 1)">;
def profile : Switch<"Print a row per kernel">;
defm trace : Valued<"FILE", "Write a trace for Perfetto">;
def mapped : Switch<"Use the session's own input and output buffers">;
}

let Visibility = [ForBench, ForInspect] in
def json : Switch<"Print JSON">;

let Visibility = [ForTest] in {
def isolate : Switch<"Give each folder its own process">;
def child : Switch<"Be one such process">, Flags<[HelpHidden]>;
}

let Visibility = [ForTest, ForVerify] in
defm tolerance : Valued<"ERROR", "The relative L2 error to accept">;

let Visibility = [ForInspect] in
defm graph : Valued<"FILE", "Draw the kernels, as .svg, .pdf, .png or .dot">;

let Visibility = [ForConfig] in {
def cflags : Switch<"Print the flags for compiling">;
def libs : Switch<"Print the flags for linking">;
def cmake_dir : Switch<"Print the folder for CMake's nnc_DIR">;
}
