; Swaps and reversals of widths that C does not give.
target triple = "riscv64-unknown-linux-gnu"

@input = global i64 u0x0123456789abcdef
@format = constant [21 x i8] c"%lx %lx %lx %lx %lx\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  %x = load volatile i64, ptr @input
  %x48 = trunc i64 %x to i48
  %swapped48 = call i48 @llvm.bswap.i48(i48 %x48)
  %a = zext i48 %swapped48 to i64
  %x61 = trunc i64 %x to i61
  %reversed61 = call i61 @llvm.bitreverse.i61(i61 %x61)
  %b = zext i61 %reversed61 to i64
  %x128 = zext i64 %x to i128
  %swapped128 = call i128 @llvm.bswap.i128(i128 %x128)
  %high = lshr i128 %swapped128, 64
  %c = trunc i128 %high to i64
  %d = trunc i128 %swapped128 to i64
  %e = call i64 @llvm.bitreverse.i64(i64 %x)
  call i32 (ptr, ...) @printf(ptr @format, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e)
  ret i32 0
}

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"PIC Level", i32 2}
