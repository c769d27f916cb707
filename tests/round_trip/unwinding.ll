; Leaving the thread unwinds through `leave` into the landing pad of `main`.
@text = constant [11 x i8] c"cleaned up\00"

declare i32 @__gcc_personality_v0(...)
declare i32 @puts(ptr)
declare void @pthread_exit(ptr)

define void @leave() noinline uwtable {
  call void @pthread_exit(ptr null)
  ret void
}

define i32 @main() uwtable personality ptr @__gcc_personality_v0 {
  invoke void @leave() to label %returned unwind label %pad
returned:
  ret i32 1
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call i32 @puts(ptr @text)
  resume { ptr, i32 } %exception
}

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"PIC Level", i32 2}
