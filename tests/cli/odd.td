// A made-up target whose names and strings mean something else in rules, or cannot be written there.
include "llvm/Target/Target.td"

def FeatureA : SubtargetFeature<"we\"ird \\ näme", "HasA", "true", "">;
def None : SubtargetFeature<"none", "HasNone", "true", "">;
def FeatureUntested : SubtargetFeature<"untested", "HasUntested", "true", "">;
def HasA : Predicate<"Subtarget->hasA()">;
def hasA : Predicate<"!Subtarget->hasA()">;
def Not : Predicate<"Subtarget->hasNone()">;
def Pic : Predicate<"strcmp(MF->getName(), \"é \\\" */ }]\") == 0">;
def 9Lives : Predicate<"Subtarget->lives() > 9">;
def : ProcessorModel<"my cpu \"1\"", NoSchedModel, [FeatureA, FeatureUntested]>;

foreach n = 0...7 in def R#n : Register<"r"#n> { let Namespace = "Odd"; }
def GPR : RegisterClass<"Odd", [i32], 32, (sequence "R%u", 0, 7)>;
def Gpr : RegisterClass<"Odd", [i32], 32, (sequence "R%u", 0, 5)>;
def Imm : RegisterClass<"Odd", [i32], 32, (sequence "R%u", 0, 3)>;
def S32 : RegisterClass<"Odd", [i32], 32, (add R0, R1)>;
def TYPE : RegisterClass<"Odd", [i32], 32, (add R2, R3)>;
def Ints : RegisterBank<"GPRB", [GPR]>;
defm : RemapAllTargetPseudoPointerOperands<GPR>;
def OddInstructions : InstrInfo;
def Odd : Target { let InstructionSet = OddInstructions; }

def s8 : Operand<i32>, IntImmLeaf<i32, [{ return isInt<8>(Imm.getSExtValue()); }]>;
def is_pow2 : Operand<i32>, ImmLeaf<i32, [{ return test("\"", Imm); // é
def ADD {
  int a = 1;
} }]>;

class I<dag results, dag inputs, list<dag> pattern = []> : Instruction {
  let Namespace = "Odd";
  let OutOperandList = results;
  let InOperandList = inputs;
  let Pattern = pattern;
  let hasSideEffects = 0;
}
class Binary<SDNode node, RegisterClass own = GPR>
  : I<(outs own:$type), (ins own:$A, own:$a), [(set own:$type, (node own:$A, own:$a))]>;
def ADD : Binary<add>;
def Sub : Binary<sub>;
def Some : Binary<srem>;
def "with.dot" : Binary<urem>;
let Predicates = [HasA] in def Rule : Binary<and>;
let Predicates = [hasA] in def lower : Binary<and, Imm>;
let Predicates = [Not] in def OR : Binary<or, TYPE>;
let Predicates = [Pic] in def DIV : Binary<sdiv, Gpr>;
let Predicates = [9Lives] in def _under : Binary<udiv, S32>;
def ADDI : I<(outs GPR:$d), (ins GPR:$v2s32, s8:$fn), [(set GPR:$d, (add GPR:$v2s32, s8:$fn))]>;
def MULI : I<(outs GPR:$d), (ins GPR:$_, is_pow2:$x), [(set GPR:$d, (mul GPR:$_, is_pow2:$x))]>;
def LOAD : I<(outs GPR:$d), (ins GPR:$base, GPR:$index),
  [(set GPR:$d, (load (add (shl GPR:$index, (i32 2)), GPR:$base)))]>;

// It cannot match, and all that the rule itself asks for is a definition.
let Predicates = [HasA, hasA] in def : Pat<(xor GPR:$a, GPR:$b), (Rule $a, $b)>;

let TargetPrefix = "odd" in {
  def int_odd_used : Intrinsic<[llvm_i32_ty], [llvm_i32_ty], [IntrNoMem]>;
  def int_odd_unused : Intrinsic<[llvm_i32_ty], [llvm_i32_ty]>;
}
def USED : I<(outs GPR:$d), (ins GPR:$a), [(set GPR:$d, (int_odd_used GPR:$a))]>;

// A pseudo that is matched as if it were generic.
def MARK : I<(outs GPR:$d), (ins GPR:$a)>;
def mark : SDNode<"OddISD::MARK", SDTIntUnaryOp>;
def : GINodeEquiv<MARK, mark>;
def : Pat<(mark GPR:$a), (USED $a)>;
