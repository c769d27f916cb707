; What clang seldom writes, and what the translator declines. The judge is SelectionDAG's build.
target triple = "wasm32-unknown-wasi"

%record = type { i8, [3 x i16], i64 }

@0 = private constant [4 x i8] c"%x\0A\00"
@"odd name\22'" = global [4 x %record] zeroinitializer
@table = global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
@alias = alias void (i32), ptr @"show: it's"

declare i32 @printf(ptr, ...)

define void @"show: it's"(i32 %a) {
  call i32 (ptr, ...) @printf(ptr @0, i32 %a)
  ret void
}

define available_externally i32 @elsewhere() {
  ret i32 0
}

define i32 @wide(i32 %a) {
  %long = zext i32 %a to i128
  %up = shl i128 %long, 70
  %down = lshr i128 %up, 69
  %result = trunc i128 %down to i32
  ret i32 %result
}

define i32 @assembly(i32 %a) {
  call void asm sideeffect "nop", "~{memory}"()
  %caller = call { i8, i64, fp128 } @several(i96 -3, <3 x i16> <i16 1, i16 -2, i16 3>, fp128 0xL00000000000000004000800000000000)
  %long = extractvalue { i8, i64, fp128 } %caller, 2
  %short = fptosi fp128 %long to i32
  %middle = extractvalue { i8, i64, fp128 } %caller, 1
  %low = trunc i64 %middle to i32
  %both = mul i32 %short, %low
  %result = add i32 %a, %both
  ret i32 %result
}

; LLVM's code calls this, so both must agree on how its values are passed.
define { i8, i64, fp128 } @several(i96 %wide, <3 x i16> %lanes, fp128 %real) {
  call void asm sideeffect "", "~{memory}"()
  %lane = extractelement <3 x i16> %lanes, i32 1
  %factor = sext i16 %lane to i96
  %product = mul i96 %wide, %factor
  %middle = trunc i96 %product to i64
  %square = fmul fp128 %real, %real
  %first = insertvalue { i8, i64, fp128 } { i8 1, i64 undef, fp128 undef }, i64 %middle, 1
  %result = insertvalue { i8, i64, fp128 } %first, fp128 %square, 2
  ret { i8, i64, fp128 } %result
}

define void @pair(ptr %to, i32 %a) {
  %both = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %a, i32 %a)
  store { i32, i1 } %both, ptr %to
  ret void
}

@__stack_chk_guard = global i32 77

define void @__stack_chk_fail() {
  unreachable
}

define i32 @protected(i32 %a) sspstrong {
  %array = alloca [8 x i32]
  store volatile i32 %a, ptr %array
  %result = load volatile i32, ptr %array
  ret i32 %result
}

; On the oldest machines, LLVM adds a branch and a phi to this.
define i32 @converted(i32 %a) {
  %real = sitofp i32 %a to float
  %back = fptosi float %real to i8
  %result = sext i8 %back to i32
  ret i32 %result
}

; Each of these sums wraps, so no access may take its constant as an offset.
define i32 @wrapping(ptr %below, ptr %above, i32 %minus_one) {
  %up = getelementptr i8, ptr %below, i32 2147483644
  %a = load i32, ptr %up
  %down = getelementptr inbounds i32, ptr %above, i32 -1
  %b = load i32, ptr %down
  %indexed = getelementptr inbounds i32, ptr getelementptr (i8, ptr @table, i32 12), i32 %minus_one
  %c = load i32, ptr %indexed
  %sum = add i32 %a, %b
  %result = add i32 %sum, %c
  ret i32 %result
}

; Sparse and dense cases of 64 bits, whose edges share a phi.
define i32 @cases(i64 %key) {
entry:
  switch i64 %key, label %end [
    i64 -1, label %one
    i64 0, label %two
    i64 4294967296, label %one
    i64 4294967297, label %two
    i64 4294967298, label %end
    i64 4294967299, label %three
    i64 4294967301, label %two
  ]
one:
  br label %end
two:
  br label %end
three:
  br label %end
end:
  %result = phi i32 [ 9, %entry ], [ 9, %entry ], [ 1, %one ], [ 2, %two ], [ 3, %three ]
  ret i32 %result
}

define i32 @classes(double %a, i1 %stop) {
entry:
  br i1 %stop, label %trap, label %go_on
trap:
  call void @llvm.trap()
  br label %go_on
go_on:
  %short = fptrunc double %a to float
  %tiny = call i1 @llvm.is.fpclass.f32(float %short, i32 144)
  %odd = call i1 @llvm.is.fpclass.f64(double %a, i32 519)
  %high = select i1 %tiny, i32 2, i32 0
  %low = zext i1 %odd to i32
  %result = or i32 %high, %low
  ret i32 %result
}

define i32 @main() {
entry:
  %buffer = alloca [40 x i8], align 64
  call void @llvm.memset.p0.i32(ptr %buffer, i8 -3, i32 40, i1 false)
  call void @llvm.memcpy.p0.p0.i32(ptr %buffer, ptr @table, i32 7, i1 false)
  %shifted = getelementptr inbounds i8, ptr %buffer, i32 1
  call void @llvm.memmove.p0.p0.i32(ptr %shifted, ptr %buffer, i32 11, i1 false)
  %middle = getelementptr inbounds i8, ptr %buffer, i32 5
  %bytes = load i32, ptr %middle, align 1
  call void @alias(i32 %bytes)

  call void @pair(ptr %buffer, i32 21)
  %doubled = load i32, ptr %buffer
  %a = call i32 @wide(i32 %doubled)
  %b = call i32 @assembly(i32 %a)
  %kept = call i32 @protected(i32 %b)
  %signed = call i32 @converted(i32 %kept)
  call void @alias(i32 %signed)

  call void @alias(i32 sub (i32 ptrtoint (ptr getelementptr ([4 x %record], ptr @"odd name\22'", i32 0, i32 2, i32 1, i32 1) to i32), i32 ptrtoint (ptr @"odd name\22'" to i32)))
  %c = call i32 @wrapping(ptr getelementptr (i8, ptr @table, i32 -2147483644), ptr getelementptr (i8, ptr @table, i32 8), i32 -1)
  call void @alias(i32 %c)

  %tiny = call i32 @classes(double -1.0e-40, i1 false)
  call void @alias(i32 %tiny)
  %infinite = call i32 @classes(double 0xFFF0000000000000, i1 false)
  call void @alias(i32 %infinite)
  %nan = call i32 @classes(double 0xFFF8000000000000, i1 false)
  call void @alias(i32 %nan)
  br label %loop
loop:
  %step = phi i64 [ -2, %entry ], [ %next, %loop ]
  %low = call i32 @cases(i64 %step)
  call void @alias(i32 %low)
  %far = add i64 %step, 4294967296
  %high = call i32 @cases(i64 %far)
  call void @alias(i32 %high)
  %next = add i64 %step, 1
  %more = icmp slt i64 %next, 7
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
