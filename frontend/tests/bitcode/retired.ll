; What LLVM 14 had and LLVM 22 has not.
source_filename = "retired.c"
target datalayout = "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"
target triple = "aarch64-unknown-linux-gnu"

@a = extern_weak global i32
@b = global [4 x i32] zeroinitializer
@table = constant { [2 x i8*] } zeroinitializer
@slot = global i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @table, i32 0, inrange i32 0, i32 1)
@distance = global i32 trunc (i64 sub (i64 ptrtoint ([4 x i32]* @b to i64), i64 ptrtoint (i32* @a to i64)) to i32)

define i64 @expressions(<2 x i64>* %vector, { i1, i32 }* %pair) {
  store <2 x i64> <i64 1, i64 mul (i64 ptrtoint (i32* @a to i64), i64 3)>, <2 x i64>* %vector
  store { i1, i32 } { i1 icmp eq (i32* @a, i32* null), i32 4 }, { i1, i32 }* %pair
  %1 = add i64 select (i1 icmp ne (i32* @a, i32* null), i64 1, i64 2), 1
  %2 = fadd double uitofp (i64 ptrtoint (i32* @a to i64) to double), 1.0
  ret i64 add (i64 udiv exact (i64 ptrtoint (i32* @a to i64), i64 4), i64 1)
}

define i64 @exclusive(i16* %p, x86_mmx %unused) {
  %1 = call i64 @llvm.aarch64.ldxr.p0i16(i16* %p)
  ret i64 %1
}

define i32 @jump(i32 %x) {
  %y = callbr i32 asm "b ${2:l}", "=r,r,i,~{memory}"(i32 %x, i8* blockaddress(@jump, %taken))
          to label %next [label %taken]

next:
  ret i32 %y

taken:
  ret i32 0
}

declare i64 @llvm.aarch64.ldxr.p0i16(i16*)
declare void @reads(i8* nocapture readonly) readonly
declare void @writes() writeonly inaccessiblemem_or_argmemonly
declare void @hidden() inaccessiblememonly
declare void @pure() readnone

define void @using() !dbg !3 {
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug, imports: !{!5})
!1 = !DIFile(filename: "retired.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "using", file: !1, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DILexicalBlock(scope: !3, file: !1)
!5 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !4, entity: !DINamespace(name: "n", scope: null))
