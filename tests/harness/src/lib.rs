//! Real programs through gisel and LLVM.
