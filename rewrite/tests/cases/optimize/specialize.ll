; The loop tests its mode in every round. One caller passes a constant, and gets a clone without the test,
; whose recursion stays in the clone. Its debug info is its own.
; has: define internal void @each.const(i32
; in @each.const lacks: @slow
; in @each.const has: call void @each.const(
; in @each has: @slow
; beyond-lto: @each(i32 %n, i32 0)
declare void @fast(i32)
declare void @slow(i32)
declare i1 @again()

define internal void @each(i32 %n, i32 %mode) noinline !dbg !3 {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
    #dbg_value(i32 %mode, !5, !DIExpression(), !6)
  %is.fast = icmp eq i32 %mode, 0
  br i1 %is.fast, label %quick, label %careful
quick:
  call void @fast(i32 %i), !dbg !6
  br label %latch
careful:
  call void @slow(i32 %i), !dbg !6
  br label %latch
latch:
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !7
exit:
  %more = call i1 @again()
  br i1 %more, label %recurse, label %return
recurse:
  %half = lshr i32 %n, 1
  call void @each(i32 %half, i32 %mode), !dbg !6
  br label %return
return:
  ret void
}

define void @main(i32 %n, i32 %mode) {
  call void @each(i32 %n, i32 0)
  call void @each(i32 %n, i32 %mode)
  ret void
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "each.c", directory: "/")
!3 = distinct !DISubprogram(name: "each", file: !2, line: 4, type: !4, spFlags: DISPFlagDefinition, unit: !1, retainedNodes: !{!5})
!4 = !DISubroutineType(types: !{null})
!5 = !DILocalVariable(name: "mode", arg: 2, scope: !3, file: !2)
!6 = !DILocation(line: 6, scope: !3)
!7 = distinct !{!7, !6}
