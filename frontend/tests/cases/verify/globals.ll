; Linkage, variables, aliases and module flags.
; says: a common variable must start as zero
@a = common global i8 1
; ---
; says: only an array can be appending
@a = appending global i8 1
; ---
; says: cannot hold a scalable vector
@a = external global <vscale x 2 x i8>
; ---
; says: cannot be in a comdat
$a = comdat any
@a = available_externally global i8 1, comdat
; ---
; says: dllimport needs
@a = dllimport global i8 1
; ---
; says: @a: it leads to a cycle of aliases
; says: @b: it leads to a cycle of aliases
@a = alias i8, ptr @b
@b = alias i8, ptr @a
; ---
; says: its aliasee @b must be defined
@a = alias i8, ptr @b
@b = external global i8
; ---
; says: the linker may replace the alias @b
@a = alias i8, ptr @b
@b = weak alias i8, ptr @c
@c = global i8 0
; ---
@a = alias i8, getelementptr (i8, ptr @b, i64 1)
@b = alias i8, ptr @c
@c = weak global i16 0
; ---
; says: its resolver must be a function definition
@a = ifunc void (), ptr @r
declare ptr @r()
; ---
; says: its linkage must be appending
@llvm.used = global [1 x ptr] [ptr @a]
@a = global i8 0
; ---
; says: element 1: expected a global
@llvm.used = appending global [2 x ptr] [ptr @a, ptr null]
@a = global i8 0
; ---
; says: expected { i32, ptr, ptr }
@llvm.global_ctors = appending global [1 x i8] zeroinitializer
; ---
; says: the return value of a kernel
declare spir_kernel i8 @f()
; ---
; says: permits no variadic
declare fastcc void @f(...)
; ---
; says: only an intrinsic may take
declare void @f(token)
; ---
; says: cannot be defined
define void @llvm.mine() {
  ret void
}
; ---
; says: cannot use its arguments
define i8 @f(i8 %a) naked {
  ret i8 %a
}
; ---
; says: it is given twice
!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"a", i32 1}
!1 = !{i32 1, !"a", i32 2}
; ---
; says: module flag 0: expected a behavior
!llvm.module.flags = !{!0}
!0 = !{i32 9, !"a", i32 1}
