; Calls of the debug intrinsics become records.
source_filename = "debug"

declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare void @llvm.dbg.label(metadata)
declare void @llvm.dbg.assign(metadata, metadata, metadata, metadata, metadata, metadata)

define i32 @f(i32 %x) !dbg !3 {
  %slot = alloca i32, !DIAssignID !8
  call void @llvm.dbg.declare(metadata ptr %slot, metadata !5, metadata !DIExpression()), !dbg !4
  call void @llvm.dbg.assign(metadata i1 undef, metadata !7, metadata !DIExpression(), metadata !8, metadata ptr %slot, metadata !DIExpression()), !dbg !4
  call void @llvm.dbg.value(metadata i32 %y, metadata !7, metadata !DIExpression()), !dbg !4
  %y = add i32 %x, 1, !dbg !4
  call void @llvm.dbg.label(metadata !6), !dbg !4
  call void @llvm.dbg.value(metadata !DIArgList(i32 %x, i32 %y), metadata !7, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value)), !dbg !4
  call void @llvm.dbg.value(metadata !{}, metadata !7, metadata !DIExpression()), !dbg !4
  ret i32 %y
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!2 = !DIFile(filename: "f.c", directory: "")
!3 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 1, scope: !3)
!5 = !DILocalVariable(name: "a", scope: !3)
!6 = !DILabel(scope: !3, name: "here", file: !2, line: 1)
!7 = !DILocalVariable(name: "b", scope: !3)
!8 = distinct !DIAssignID()
