; One of each thing that the translator does to declarations and data.
$group = comdat any

@mixed = global { i1, i24, [2 x i8], double, i96, i32 } { i1 true, i24 -2, [2 x i8] c"ab", double 1.0, i96 -18446744073709551616, i32 0 }
@lanes = constant { <4 x i3>, <2 x i16> } { <4 x i3> <i3 1, i3 2, i3 7, i3 4>, <2 x i16> splat (i16 258) }
@0 = private unnamed_addr constant [3 x ptr] [ptr getelementptr (i16, ptr @mixed, i32 -3), ptr null, ptr blockaddress(@f, %here)]
@"\01near" = linkonce_odr hidden global i32 sub (i32 ptrtoint (ptr @f to i32), i32 ptrtoint (ptr @0 to i32)), section "own", comdat($group)
@large = common global [4000000000 x i8] zeroinitializer, align 64
@elsewhere = available_externally thread_local(initialexec) global i32 7
@first = alias i8, getelementptr (i8, ptr @second, i32 1)
@second = weak alias i16, getelementptr (i8, ptr @mixed, i32 2)

@llvm.used = appending global [1 x ptr] [ptr @lanes], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @f, ptr null }]

define internal void @f() nounwind "frame-pointer"="all" "target-cpu"="big" align 4 {
  br label %here
here:
  ret void
}
