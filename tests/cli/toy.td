// A made-up target with a little of everything that `gisel import` reads.
include "llvm/Target/Target.td"

def FeatureMul : SubtargetFeature<"mul", "HasMul", "true", "">;
def HasMul : Predicate<"Subtarget->hasMul()">;
def NoMul : Predicate<"!Subtarget->hasMul()">;
def IsTuned : Predicate<"isTuned(*MF)">;

foreach n = 0...15 in def R#n : Register<"r"#n> { let Namespace = "Toy"; let HWEncoding = n; }
def GPR : RegisterClass<"Toy", [i32], 32, (sequence "R%u", 0, 15)>;
def Ints : RegisterBank<"GPRB", [GPR]>;
defm : RemapAllTargetPseudoPointerOperands<GPR>;
def ToyInstructions : InstrInfo;
def Toy : Target { let InstructionSet = ToyInstructions; }

def simm4 : Operand<i32>, ImmLeaf<i32, [{ return isInt<4>(Imm); }]>;
def power : ImmLeaf<i32, [{ return isPowerOf2_32(Imm); }]>;
def Log : SDNodeXForm<imm, [{ return log(N); }]>;
def : GICustomOperandRenderer<"renderLog">, GISDNodeXFormEquiv<Log>;
def Address : ComplexPattern<iPTR, 2, "selectAddress">;
def gi_address : GIComplexOperandMatcher<s32, "selectAddress">, GIComplexPatternEquiv<Address>;
def Unmapped : SDNode<"ToyISD::UNMAPPED", SDTIntUnaryOp>;

class Three<bits<4> operation, DAGOperand last, list<dag> pattern = []> : Instruction {
  bits<4> d;
  bits<4> a;
  bits<4> b;
  field bits<16> Inst = { operation, d, a, b };
  let Namespace = "Toy";
  let Size = 2;
  let OutOperandList = (outs GPR:$d);
  let InOperandList = (ins GPR:$a, last:$b);
  let Pattern = pattern;
  let hasSideEffects = 0;
}
def ADD : Three<1, GPR, [(set GPR:$d, (add GPR:$a, GPR:$b))]>;
def ADDI : Three<2, simm4, [(set GPR:$d, (add GPR:$a, simm4:$b))]>;
def SHLI : Three<3, i32imm>;
let Predicates = [HasMul], Constraints = "$a = $d" in
def MUL : Three<4, GPR, [(set GPR:$d, (mul GPR:$a, GPR:$b))]>;
let mayLoad = 1 in def LOAD : Three<5, simm4>;
def SPARE : Three<6, GPR>;
def SUB : Three<7, GPR>;

def : Pat<(mul GPR:$a, power:$b), (SHLI $a, (Log imm:$b))>;
def : Pat<(i32 (load (Address GPR:$base, simm4:$offset))), (LOAD $base, $offset)>;
def : Pat<(Unmapped GPR:$a), (ADD $a, $a)>;
// It is smaller than its rival, and still comes first.
let AddedComplexity = 20, Predicates = [IsTuned] in def : Pat<(sub GPR:$a, GPR:$b), (SUB $a, $b)>;
def : Pat<(sub GPR:$a, 1), (ADDI $a, -1)>;
// The first hides the second.
let AddedComplexity = 20 in def : Pat<(xor GPR:$a, GPR:$b), (SUB $a, $b)>;
let Predicates = [NoMul] in def : Pat<(xor GPR:$a, GPR:$b), (ADD $a, $b)>;
// It reads memory, and its pattern does not.
def : Pat<(and GPR:$a, 7), (LOAD $a, 0)>;
