; The rules of single intrinsics.
define void @f(ptr %p, i32 %n) {
  call double @llvm.experimental.constrained.trunc.f64(double 1.5, metadata !"fpexcept.strict")
  call float @llvm.experimental.constrained.fptrunc(double 1.5, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  call i1 @llvm.experimental.constrained.fcmps(float 1.0, float 2.0, metadata !"olt", metadata !"fpexcept.maytrap")
  ret void
}
; ---
; says: argument 1: expected one of !"round.tonearest"
define void @f(ptr %p, i32 %n) {
  call float @llvm.experimental.constrained.sqrt(float 1.0, metadata !"round.sideways", metadata !"fpexcept.strict")
  ret void
}
; ---
; says: argument 1: expected one of !"fpexcept.ignore"
define void @f(ptr %p, i32 %n) {
  call float @llvm.experimental.constrained.ceil(float 1.0, metadata !{})
  ret void
}
; ---
; says: argument 2: expected one of !"oeq"
define void @f(ptr %p, i32 %n) {
  call i1 @llvm.experimental.constrained.fcmp(float 1.0, float 2.0, metadata !"eq", metadata !"fpexcept.strict")
  ret void
}
; ---
; says: argument 1: expected one of
define void @f(ptr %p, i32 %n) {
  call half @llvm.fptrunc.round(float 1.0, metadata !"round.dynamic")
  ret void
}
; ---
; says: argument 2: expected one of !"eq"
define void @f(ptr %p, i32 %n) {
  call <2 x i1> @llvm.vp.icmp(<2 x i8> poison, <2 x i8> poison, metadata !"oeq", <2 x i1> poison, i32 0)
  ret void
}
; ---
; says: runs past the end
define void @f(ptr %p, i32 %n) {
  call <2 x i8> @llvm.vector.extract(<4 x i8> poison, i64 4)
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  call <2 x i8> @llvm.vector.extract(<vscale x 4 x i8> poison, i64 4)
  ret void
}
; ---
; says: up to 1, got 2
define void @f(ptr %p, i32 %n) {
  call <2 x i8> @llvm.vector.splice.left(<2 x i8> poison, <2 x i8> poison, i32 2)
  ret void
}
; ---
; says: a multiple of the length
define void @f(ptr %p, i32 %n) {
  call <2 x i8> @llvm.vector.partial.reduce.add(<2 x i8> poison, <3 x i8> poison)
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  call <2 x float> @llvm.matrix.multiply(<4 x float> poison, <2 x float> poison, i32 2, i32 2, i32 1)
  call <6 x i8> @llvm.matrix.column.major.load(ptr %p, i64 2, i1 false, i32 2, i32 3)
  ret void
}
; ---
; says: no matrix of 2 by 3
define void @f(ptr %p, i32 %n) {
  call <4 x i8> @llvm.matrix.transpose(<4 x i8> poison, i32 2, i32 3)
  ret void
}
; ---
; says: the stride is less
define void @f(ptr %p, i32 %n) {
  call void @llvm.matrix.column.major.store(<4 x i8> poison, ptr %p, i64 1, i1 false, i32 2, i32 2)
  ret void
}
; ---
; says: argument 1: expected an alignment of 4
define void @f(ptr %p, i32 %n) {
  call void @llvm.memcpy.element.unordered.atomic(ptr align 4 %p, ptr align 2 %p, i32 8, i32 4)
  ret void
}
; ---
; says: expected a size, or -1
define void @f(ptr %p, i32 %n) {
  call ptr @llvm.invariant.start(i64 -2, ptr %p)
  ret void
}
; ---
; says: expected true, since it has bundles
define void @f(ptr %p, i32 %n) {
  call void @llvm.assume(i1 false) ["nonnull"(ptr %p)]
  ret void
}
; ---
; says: "cold": the bundle has the wrong operands
define void @f(ptr %p, i32 %n) {
  call void @llvm.assume(i1 true) ["cold"(ptr %p)]
  ret void
}
; ---
; says: it needs elementtype
define void @f(ptr %p, i32 %n) {
  call ptr @llvm.preserve.array.access.index(ptr %p, i32 0, i32 0)
  ret void
}
; ---
; says: argument 1: expected an alloca
define void @f(ptr %p, i32 %n) {
  call void @llvm.stackprotector(ptr %p, ptr %p)
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  %a = alloca i8
  call void (...) @llvm.localescape(ptr %a, ptr null)
  call ptr @llvm.localrecover(ptr @f, ptr %p, i32 1)
  ret void
}
declare void @llvm.localescape(...)
; ---
; says: lets only 0 slots escape
define void @f(ptr %p, i32 %n) {
  call ptr @llvm.localrecover(ptr @f, ptr %p, i32 0)
  ret void
}
; ---
; says: an alloca of a fixed size
define void @f(ptr %p, i32 %n) {
  %a = alloca i8, i32 %n
  call void (...) @llvm.localescape(ptr %a)
  ret void
}
declare void @llvm.localescape(...)
; ---
; says: needs a gc
define void @f(ptr %p, i32 %n) {
  call ptr @llvm.gcread(ptr %p, ptr %p)
  ret void
}
; ---
define void @f() gc "shadow-stack" {
  %a = alloca ptr
  call void @llvm.gcroot(ptr %a, ptr null)
  ret void
}
; ---
; says: argument 1: expected a function
define void @f(ptr %p, i32 %n) {
  call void @llvm.init.trampoline(ptr %p, ptr %p, ptr %p)
  ret void
}
; ---
; says: null or a constant table
define void @f(ptr %p, i32 %n) {
  call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr %p)
  ret void
}
; ---
; says: expected a catchpad
define void @f(ptr %p, i32 %n) {
  call i32 @llvm.eh.exceptioncode(token none)
  ret void
}
; ---
; says: needs a "deopt" bundle
declare void @llvm.experimental.guard(i1, ...)
define void @f(ptr %p, i32 %n) {
  call void (i1, ...) @llvm.experimental.guard(i1 true)
  ret void
}
; ---
declare i8 @llvm.experimental.deoptimize.i8(...)
define i8 @f() {
  %r = call i8 (...) @llvm.experimental.deoptimize.i8() ["deopt"(i32 1)]
  ret i8 %r
}
; ---
; says: a ret of its result
declare i8 @llvm.experimental.deoptimize.i8(...)
define i8 @f() {
  %r = call i8 (...) @llvm.experimental.deoptimize.i8() ["deopt"()]
  ret i8 0
}
; ---
; says: the same calling convention
declare i8 @llvm.experimental.deoptimize.i8(...)
declare ghccc i16 @llvm.experimental.deoptimize.i16(...)
; ---
define void @f(ptr %p, i32 %n) {
  %a = callbr i8 asm "", "=r,!i"() to label %r [label %l]
l:
  %b = call i8 @llvm.callbr.landingpad(i8 %a)
  br label %r
r:
  ret void
}
; ---
; says: it must start a block
define void @f(ptr %p, i32 %n) {
  call i32 @llvm.callbr.landingpad(i32 %n)
  ret void
}
; ---
; says: x86_amx has no constants
define void @f(ptr %p, i32 %n) {
  call void @llvm.x86.tilestored64.internal(i16 0, i16 0, ptr %p, i64 0, x86_amx poison)
  ret void
}
; ---
declare void @llvm.fake.use(...)
define void @f() personality ptr @f {
  invoke void (...) @llvm.fake.use(i8 0) to label %n unwind label %u
n:
  ret void
u:
  %l = landingpad i32 cleanup
  ret void
}
; ---
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare void @g(ptr sret(i8), i32)
declare i32 @h()
define ptr addrspace(1) @f(ptr %p, ptr addrspace(1) %o) gc "statepoint-example" personality ptr @h {
  %s = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void (ptr, i32)) @g, i32 2, i32 0, ptr sret(i8) %p, i32 1, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %o), "deopt"(i32 1)]
  %a = call coldcc ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %s, i32 0, i32 0)
  %t = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(i32 ()) @h, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %a)] to label %n unwind label %u
n:
  %r = call i32 @llvm.experimental.gc.result.i32(token %t)
  ret ptr addrspace(1) null
u:
  %l = landingpad token cleanup
  %b = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %l, i32 0, i32 0)
  ret ptr addrspace(1) %b
}
