; Every part of the grammar that a front end writes, once.
source_filename = "sample.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
module asm ".globl marker"

%node = type { i8, %pair, ptr }
%pair = type <{ i16, i32 }>
%"odd name" = type opaque
$shared = comdat any

@text = private unnamed_addr constant [4 x i8] c"a\22\\\00", align 1
@0 = internal global %node { i8 -1, %pair <{ i16 2, i32 3 }>, ptr getelementptr inbounds (i8, ptr @text, i64 1) }
@"tls\C3\A9" = thread_local(initialexec) global i64 0, section ".tdata", comdat($shared), align 8, !note !1
@outside = extern_weak hidden global %"odd name"
@other = weak alias i32 (ptr, ...), ptr @sum
@labels = constant [1 x ptr] [ptr blockaddress(@sum, %done)]

declare !note !1 noundef i32 @personality(...) nounwind

define dso_local range(i32 0, 9) i32 @sum(ptr noundef byval(%node) align 8 %list, ...) #0 personality ptr @personality {
  %slot = alloca [2 x i64], i32 3, align 16
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ], !note !1
  %next = add nuw nsw i32 %i, 1, !dbg !4
    #dbg_value(i32 %next, !5, !DIExpression(DW_OP_plus_uconst, 4), !4)
  %at = getelementptr inbounds nuw %node, ptr %list, i32 %i, i32 1, i32 0
  %1 = load atomic volatile i16, ptr %at syncscope("singlethread") acquire, align 2
  %old = cmpxchg weak ptr %slot, i16 %1, i16 7 acq_rel monotonic
  %same = extractvalue { i16, i1 } %old, 1
  switch i1 %same, label %loop [ i1 true, label %call ]
call:
  %lanes = shufflevector <2 x float> splat (float 1.5), <2 x float> poison, <4 x i32> zeroinitializer
  %less = fcmp fast olt <4 x float> %lanes, undef
  tail call i32 @llvm.smax.i32(i32 %i, i32 4) [ "tag"(i8 1) ]
  call void asm sideeffect "nop", "~{memory}"()
  %result = invoke fastcc i32 (ptr, ...) @other(ptr nonnull %slot, double 0x4000000000000000) to label %done unwind label %pad
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %thrown
done:
  ret i32 %result
}

attributes #0 = { uwtable memory(argmem: read) alignstack=16 "target-features"="+avx,-sse4a" }

!llvm.module.flags = !{!0, !2}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = distinct !{!1, null, !{}, ptr @text}
!2 = !{i32 1, !"target-abi", !"lp64"}
!3 = distinct !DISubprogram(name: "sum", line: 1, spFlags: DISPFlagDefinition | DISPFlagOptimized)
!4 = !DILocation(line: 2, column: 7, scope: !3)
!5 = !DILocalVariable(name: "i", scope: !3)
