; Two variables share a stack object, and MIR text has no way to spell these names.
define i32 @main() !dbg !3 {
"first block":
  %"länge, breite" = alloca i32
  #dbg_declare(ptr %"länge, breite", !5, !DIExpression(), !DILocation(line: 1, scope: !3))
  #dbg_declare(ptr %"länge, breite", !6, !DIExpression(), !DILocation(line: 2, scope: !3))
  store volatile i32 0, ptr %"länge, breite", !dbg !DILocation(line: 2, scope: !3)
  %zero = load volatile i32, ptr %"länge, breite", !dbg !DILocation(line: 3, scope: !3)
  ret i32 %zero, !dbg !DILocation(line: 3, scope: !3)
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "main.rs", directory: "")
!3 = distinct !DISubprogram(name: "main", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!4 = !DIBasicType(name: "i32", size: 32, encoding: DW_ATE_signed)
!5 = !DILocalVariable(name: "length", scope: !3, type: !4)
!6 = !DILocalVariable(name: "width", scope: !3, type: !4)
