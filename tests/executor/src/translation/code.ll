; One of each thing that the translator does to code.
%record = type { i8, [3 x i16], i64 }

@records = dso_local global [4 x %record] zeroinitializer
@own = thread_local global [2 x i32] zeroinitializer
@kind = external constant ptr

declare signext i8 @narrow(i8 zeroext, ptr byval(%record))
declare i32 @print(ptr, ...)
declare i32 @setjmp(ptr) returns_twice
declare i32 @personality(...)

define ptr @addresses(ptr %p, i16 %i) {
  %field = getelementptr inbounds %record, ptr %p, i32 1, i32 1
  %further = getelementptr inbounds i16, ptr %field, i32 2
  %indexed = getelementptr inbounds %record, ptr %further, i32 0, i32 1, i16 %i
  store ptr %indexed, ptr getelementptr ([4 x %record], ptr @records, i32 0, i32 2, i32 2)
  store i64 ptrtoint (ptr getelementptr (i32, ptr @own, i32 1) to i64), ptr %p, align 1
  %same = getelementptr %record, ptr %p, i32 0, i32 0
  ret ptr %same
}

define { i8, [2 x float] } @aggregates(ptr %p, { i8, [2 x float] } %given, i1 %which) {
entry:
  %loaded = load { i8, [2 x float] }, ptr %p, align 8
  %last = extractvalue { i8, [2 x float] } %loaded, 1, 1
  %changed = insertvalue { i8, [2 x float] } %given, float %last, 1, 0
  br i1 %which, label %other, label %done
done:
  %result = phi { i8, [2 x float] } [ %changed, %entry ], [ { i8 1, [2 x float] undef }, %other ]
  ret { i8, [2 x float] } %result
other:
  br label %done
}

define i32 @calls(ptr %p, i32 %n) sspstrong {
  %buffer = alloca [8 x i8], align 16
  %varying = alloca i16, i32 %n
  %a = call i8 @narrow(i8 200, ptr %p)
  %b = call i32 @setjmp(ptr %buffer)
  %c = tail call i32 (ptr, ...) @print(ptr %p, double 1.0, [2 x i32] zeroinitializer)
  ret i32 %c
}

define i32 @jumps(ptr %to, i32 %n) {
  %result = musttail call i32 %to(ptr %to, i32 %n)
  ret i32 %result
}

define i129 @constants(i8 %key) {
entry:
  switch i8 %key, label %done [ i8 255, label %done  i8 1, label %labels ]
labels:
  indirectbr ptr blockaddress(@constants, %done), [label %done]
never:
  %itself = add i129 %itself, 1
  br label %done
done:
  %result = phi i129 [ -1, %entry ], [ -1, %entry ], [ u0x100000000000000000000000000000005, %labels ], [ %itself, %never ]
  ret i129 %result
}

define <2 x i32> @vectors(<2 x i32> %v, ptr %p) {
  %swapped = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 poison>
  %pointers = getelementptr i32, ptr %p, <2 x i32> %swapped
  %numbers = ptrtoint <2 x ptr> %pointers to <2 x i32>
  %sum = add nsw <2 x i32> %numbers, <i32 1, i32 2>
  ret <2 x i32> %sum
}

define i32 @intrinsics(ptr %p, i32 %a, float %x) {
  call void @llvm.lifetime.start.p0(ptr %p)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 2 @records, i64 6, i1 true)
  %pair = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %a, i32 %a)
  %product = extractvalue { i32, i1 } %pair, 0
  %turned = call i32 @llvm.fshl.i32(i32 %product, i32 %product, i32 3)
  %count = call i32 @llvm.ctlz.i32(i32 %turned, i1 true)
  %fused = call nnan float @llvm.fmuladd.f32(float %x, float %x, float %x)
  %hidden = call i32 asm sideeffect "", "=r,0,~{memory}"(i32 %count)
  %both = cmpxchg weak ptr %p, i32 %a, i32 %hidden release acquire
  %old = atomicrmw volatile umax ptr %p, i32 %a monotonic
  fence acq_rel
  ret i32 %old
}

define i32 @catches(ptr %f) personality ptr @personality {
entry:
  %first = invoke i32 %f() to label %again unwind label %pad
again:
  %second = invoke i32 %f() to label %done unwind label %pad
pad:
  %so_far = phi i32 [ 0, %entry ], [ %first, %again ]
  %caught = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @kind]
  %type = extractvalue { ptr, i32 } %caught, 1
  %wanted = call i32 @llvm.eh.typeid.for(ptr @kind)
  %is_ours = icmp eq i32 %type, %wanted
  br i1 %is_ours, label %done, label %pass_on
pass_on:
  resume { ptr, i32 } %caught
done:
  %result = phi i32 [ %second, %again ], [ %so_far, %pad ]
  ret i32 %result
}

define i32 @fields(i104 %whole, ptr %flag) {
  %up = shl i104 %whole, 69
  %signed = ashr i104 %up, 95
  %a = trunc i104 %signed to i32
  %down = lshr i104 %whole, 40
  %b = trunc i104 %down to i32
  %unsigned = and i32 %b, 255
  %which = load i1, ptr %flag
  %result = select i1 %which, i32 %a, i32 %unsigned
  ret i32 %result
}
