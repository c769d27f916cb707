; The upper half of the vector is a constant once it is frozen, so its half of the mask exists only as lanes.
target triple = "x86_64-unknown-linux-gnu"
!llvm.module.flags = !{!0}
!0 = !{i32 8, !"PIC Level", i32 2}

@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @not_zero(i64 %first, i64 %second) noinline {
  %one = insertelement <2 x i64> poison, i64 %first, i32 0
  %both = insertelement <2 x i64> %one, i64 %second, i32 1
  %place = alloca <2 x i64>
  store volatile <2 x i64> %both, ptr %place
  %short = load volatile <2 x i64>, ptr %place
  %long = shufflevector <2 x i64> %short, <2 x i64> poison, <4 x i32> <i32 0, i32 1, i32 poison, i32 poison>
  %frozen = freeze <4 x i64> %long
  %mask = icmp ne <4 x i64> %frozen, zeroinitializer
  %bits = bitcast <4 x i1> %mask to i4
  %defined = and i4 %bits, 3
  %result = zext i4 %defined to i32
  ret i32 %result
}

define i32 @main() {
  %low = call i32 @not_zero(i64 7, i64 0)
  call i32 (ptr, ...) @printf(ptr @format, i32 %low)
  %high = call i32 @not_zero(i64 0, i64 -4294967296)
  call i32 (ptr, ...) @printf(ptr @format, i32 %high)
  ret i32 0
}
