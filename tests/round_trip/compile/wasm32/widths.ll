; The fixed part of the program that widths.rs writes, which fills in the edges.
target triple = "wasm32-unknown-wasi"

@edges = constant [16 x i64] zeroinitializer
@cell = global i64 0
@format = constant [9 x i8] c"%s %llx\0A\00"

declare i32 @printf(ptr, ...)

; Prints a digest of a function's results on every pair of edges.
define void @try(ptr %name, ptr %function) {
entry:
  br label %loop
loop:
  %pair = phi i32 [ 0, %entry ], [ %next, %loop ]
  %digest = phi i64 [ 0, %entry ], [ %mixed, %loop ]
  %row = lshr i32 %pair, 4
  %column = and i32 %pair, 15
  %first = getelementptr i64, ptr @edges, i32 %row
  %second = getelementptr i64, ptr @edges, i32 %column
  %x = load i64, ptr %first
  %y = load i64, ptr %second
  %result = call i64 %function(i64 %x, i64 %y)
  %sum = add i64 %digest, %result
  %product = mul i64 %sum, -7046029254386353131
  %mixed = call i64 @llvm.fshl.i64(i64 %product, i64 %product, i64 29)
  %next = add i32 %pair, 1
  %more = icmp ult i32 %next, 256
  br i1 %more, label %loop, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format, ptr %name, i64 %mixed)
  ret void
}
