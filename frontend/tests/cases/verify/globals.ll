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
; ---
; says: what is internal cannot have a visibility
@a = internal hidden global i8 1
; ---
; says: what is private cannot have a visibility or a DLL storage class
define private dllexport void @f() {
  ret void
}
; ---
; says: expected a list of globals
@llvm.used = appending global [2 x ptr] zeroinitializer
; ---
; says: the intrinsic @llvm.used has no address
@a = global i8 0
@llvm.used = appending global [1 x ptr] [ptr @a]
@b = global ptr @llvm.used
; ---
; says: element 0: expected a global
@a = global i16 0
@llvm.used = appending global [1 x ptr] [ptr getelementptr (i8, ptr @a, i32 1)]
; ---
@a = addrspace(1) global i8 0
@llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @a to ptr)]
; ---
; says: that is no ifunc
@llvm.used = appending global [1 x ptr] [ptr @a]
@a = ifunc void (), ptr @r
define ptr @r() {
  ret ptr null
}
; ---
; says: expected { i32, ptr, ptr }
@llvm.global_dtors = external global [1 x { i32, ptr addrspace(1), ptr }]
; ---
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }]
declare void @f()
; ---
@a = ifunc void (), ptr @b
@b = alias i8, ptr @r
define ptr @r() {
  ret ptr null
}
; ---
; says: its resolver must be a function definition
@a = ifunc void (), ptr @r
define available_externally ptr @r() {
  ret ptr null
}
; ---
; says: must be a global
@a = available_externally alias i8, getelementptr (i8, ptr @b, i32 1)
@b = available_externally global i16 0
; ---
; says: the linker may replace the alias @b
@a = alias i8, ptr @b
@b = alias i8, ptr @c
@c = global i8 0
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
; ---
; says: cannot be private
target triple = "x86_64-pc-windows-msvc"
$a = comdat any
@a = private global i8 0, comdat
; ---
target triple = "x86_64-linux-gnu"
$a = comdat any
@a = private global i8 0, comdat
; ---
; says: one that a variable may hold
@a = external global [2 x target("a")]
; ---
; says: a constant does not fit
@a = global target("dx.Texture") zeroinitializer
; ---
@a = global target("spirv.Event") zeroinitializer
; ---
; says: @b is no function
@a = global ptr dso_local_equivalent @b
@b = alias i8, ptr @a
; ---
; says: expected a fixed size
@a = global ptr getelementptr (<vscale x 1 x i8>, ptr @a, i32 1)
; ---
@a = global ptr ptrauth (ptr @b, i32 0, i64 1, ptr @a, ptr @b)
@b = external global i8
; ---
; says: a constant does not fit
@a = global ptr ptrauth (ptr @a, i32 0, i64 1, ptr null, ptr inttoptr (i64 1 to ptr))
; ---
; says: its aliasee @f must be defined
@a = alias i8, getelementptr (i8, ptr dso_local_equivalent @f, i32 1)
declare void @f()
