; Every release from LLVM 14 on assembles this, and each stores it in its own way.
source_filename = "portable.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%list = type { %list*, i32 (%list*)*, [2 x %pair] }
%pair = type <{ i8, double }>

$sum = comdat any

@text = private unnamed_addr constant [6 x i8] c"hello\00", align 1
@start = global i8* getelementptr inbounds ([6 x i8], [6 x i8]* @text, i64 0, i64 0), section "data"
@third = hidden global i8* getelementptr inbounds ([6 x i8], [6 x i8]* @text, i64 0, i64 2)
@head = thread_local(initialexec) global %list zeroinitializer, !dbg !12
@numbers = constant { i128, x86_fp80, <2 x i16> } { i128 -18446744073709551617, x86_fp80 0xK4000A000000000000000, <2 x i16> <i16 7, i16 7> }
@other = alias i32, bitcast (i8** @start to i32*)

define linkonce_odr i32 @sum(%list* nocapture readonly %node, %pair* byval(%pair) align 8 %pair) #0 comdat !dbg !4 {
entry:
  %slot = alloca i32, align 4
  call void @llvm.dbg.declare(metadata i32* %slot, metadata !7, metadata !DIExpression()), !dbg !9
  br label %loop

loop:
  %total = phi i32 [ 0, %entry ], [ %next, %loop ]
  %field = getelementptr inbounds %list, %list* %node, i64 0, i32 2, i64 1, i32 0
  %byte = load volatile i8, i8* %field, align 1, !range !10
  %wide = zext i8 %byte to i32
  %next = add nuw nsw i32 %total, %wide, !dbg !9
  call void @llvm.dbg.value(metadata !DIArgList(i32 %next, i32 1), metadata !7, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value)), !dbg !9
  call void @llvm.dbg.value(metadata i32 %next, metadata !7, metadata !DIExpression()), !dbg !9
  %old = atomicrmw add i32* %slot, i32 %next syncscope("agent") acq_rel, align 4
  switch i32 %old, label %loop [ i32 -1, label %done i32 9, label %never ]

never:
  unreachable

done:
  ret i32 %next, !dbg !9
}

define void @guarded(float %x) personality i32 (i8*, ...)* @printf {
  %1 = fmul nnan arcp float %x, 2.5
  %2 = invoke i32 (i8*, ...) @printf(i8* getelementptr ([6 x i8], [6 x i8]* @text, i64 0, i64 0), float %1) [ "deopt"(i32 1) ]
          to label %3 unwind label %4

3:
  call void asm sideeffect "nop", "~{memory}"()
  ret void

4:
  %5 = landingpad { i8*, i32 } cleanup catch i8* null
  resume { i8*, i32 } %5
}

declare i32 @printf(i8*, ...) #1
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare void @llvm.dbg.value(metadata, metadata, metadata)

attributes #0 = { nounwind uwtable "frame-pointer"="all" }
attributes #1 = { argmemonly readonly }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug, enums: !{!15}, globals: !{!12})
!1 = !DIFile(filename: "portable.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"PIC Level", i32 2}
!4 = distinct !DISubprogram(name: "sum", scope: !1, file: !1, line: 3, type: !5, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !{!7, !16})
!5 = !DISubroutineType(types: !{!6})
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "total", scope: !8, file: !1, line: 4, type: !6)
!8 = distinct !DILexicalBlock(scope: !4, file: !1, line: 4, column: 2)
!9 = !DILocation(line: 5, column: 7, scope: !8)
!10 = !{i8 0, i8 2}
!11 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "list", file: !1, size: 320, elements: !{!14})
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
!13 = distinct !DIGlobalVariable(name: "head", scope: !0, file: !1, line: 1, type: !11, isLocal: false, isDefinition: true)
!14 = !DIDerivedType(tag: DW_TAG_member, name: "count", scope: !11, baseType: !6, size: 32, offset: 64)
!15 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "sign", size: 32, elements: !{!DIEnumerator(name: "minus", value: -1)})
!16 = !DILabel(scope: !4, name: "done", file: !1, line: 9)
