; Attributes that clash, or stand in the wrong place.
; says: argument 1: nonnull does not apply to i32
declare void @f(ptr, i32 nonnull)
; ---
; says: return value: noundef does not apply to void
declare noundef void @f()
; ---
; says: zeroext clashes with signext
declare void @f(i8 zeroext signext)
; ---
; says: readonly clashes with writeonly
declare void @f(ptr readonly writeonly)
; ---
; says: byval clashes with sret
declare void @f(ptr byval(i8) sret(i8))
; ---
declare void @f(ptr inreg sret(i8), <2 x ptr> align 4, <2 x i8> range(i8 0, 4), [2 x float] nofpclass(nan))
; ---
; says: noinline clashes with alwaysinline
declare void @f() noinline alwaysinline
; ---
; says: optnone needs noinline
declare void @f() optnone
; ---
; says: writable clashes with memory(read)
declare void @f(ptr writable) memory(read)
; ---
; says: it is returned, but the return type is i64
declare i64 @f(i32 returned)
; ---
; says: an earlier argument is returned too
declare i8 @f(i8 returned, i8 returned)
; ---
; says: only the first or second
declare void @f(ptr, ptr, ptr sret(i8))
; ---
; says: a function with sret
declare i8 @f(ptr sret(i8))
; ---
; says: range does not apply to i16
declare void @f(i16 range(i8 0, 4))
; ---
; says: allocsize: argument 1
declare ptr @f(i64) allocsize(0, 1)
; ---
; says: allockind needs one of
declare ptr @f() allockind("alloc,free")
; ---
; says: immarg is only for intrinsics
declare void @f(i8 immarg)
; ---
; says: builtin applies only to a call
declare void @f() builtin
; ---
; says: byval: expected a type with a size
%T = type opaque
declare void @f(ptr byval(%T))
; ---
; says: byval: expected less than 4 GiB
declare void @f(ptr byval([4294967296 x i8]))
; ---
; says: a type that the stack may hold
declare void @f(ptr byval(target("amdgcn.named.barrier", 0)))
; ---
declare <vscale x 2 x i32> @f(<vscale x 1 x i64> returned)
; ---
; says: it is returned, but
declare <2 x ptr> @f(<2 x i64> returned)
; ---
; says: immarg clashes
declare void @llvm.of.tomorrow(i8 immarg noundef)
; ---
; says: a variadic argument cannot be sret
declare void @g(...)
define void @f(ptr %p, i32 %n) {
  call void (...) @g(ptr sret(i8) %p)
  ret void
}
; ---
; says: its alloca is not
declare void @g(ptr inalloca(i8))
define void @f(ptr %p, i32 %n) {
  %a = alloca i8
  call void @g(ptr inalloca(i8) %a)
  ret void
}
; ---
declare void @g(ptr inalloca(i8), ...)
define void @f(ptr %p, i32 %n) {
  %a = alloca inalloca i8
  call void (ptr, ...) @g(ptr inalloca(i8) %a, i8 0)
  ret void
}
; ---
; says: its callee is not
define void @f(ptr %p, i32 %n) {
  call void asm "", ""() speculatable
  ret void
}
; ---
declare void @f() vscale_range(0, 0)
