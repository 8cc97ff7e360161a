; Calls that break the rules of their callee.
declare i32 @g(i32)
define void @f() {
  call fastcc void @g(ptr null, double 1.0)
  ret void
}
; ---
; says: argument 0: nonnull does not apply
declare i32 @g(i32)
define void @f() {
  call i32 @g(i32 nonnull 0)
  ret void
}
; ---
; says: argument 1: nonnull does not apply
declare void @v(...)
define void @f() {
  call void (...) @v(i8 0, ptr nonnull null)
  call void (...) @v(i8 0, i8 nonnull 0)
  ret void
}
; ---
; says: its callee is not
declare i32 @g(i32)
define void @f() {
  call i32 @g(i32 0) speculatable
  ret void
}
; ---
; says: permits no calls
declare spir_kernel void @k()
define void @f() {
  call spir_kernel void @k()
  ret void
}
; ---
; says: two "deopt" bundles
declare i32 @g(i32)
define void @f() {
  call i32 @g(i32 0) ["deopt"(), "deopt"()]
  ret void
}
; ---
declare i32 @g(i32)
define i32 @f(i32 %a) {
  %r = musttail call i32 @g(i32 0)
  ret i32 %r
}
; ---
; says: a ret of its result must follow
declare i32 @g(i32)
define i32 @f(i32 %a) {
  %r = musttail call i32 @g(i32 0)
  ret i32 %a
}
; ---
; says: parameters differ
declare i32 @g(i32)
define i32 @f() {
  %r = musttail call i32 @g(i32 0)
  ret i32 %r
}
; ---
define void @f() {
  %a = call {i8, i8} asm "", "=r,=*m,=&r,0,*m,~{memory}"(ptr elementtype(i8) null, i8 0, ptr elementtype(i8) null)
  callbr void asm "", "!i"() to label %r [label %r]
r:
  ret void
}
; ---
; says: needs elementtype
define void @f() {
  call void asm "", "*m"(ptr null)
  ret void
}
; ---
; says: its constraints name 1 arguments
define void @f() {
  call void asm "", "r"()
  ret void
}
; ---
; says: the intrinsic @llvm.trap has no address
declare void @llvm.trap()
@a = global ptr @llvm.trap
; ---
; says: llvm.trap: type: expected void (), got i8 ()
declare void @llvm.trap()
define void @f() {
  call i8 @llvm.trap()
  ret void
}
; ---
declare float @llvm.ctpop.f32(float)
; ---
declare void @llvm.of.tomorrow(metadata, token)
define void @f() {
  call void @llvm.of.tomorrow(metadata !{}, token none)
  ret void
}
; ---
; says: expected an alloca or poison
define void @f(ptr %p) {
  call void @llvm.lifetime.start.p0(ptr %p)
  ret void
}
; ---
; says: must be variadic
define void @f() {
  call void @llvm.va_start.p0(ptr null)
  ret void
}
; ---
; says: an even number of bytes
define void @f() {
  call i8 @llvm.bswap.i8(i8 0)
  ret void
}
; ---
; says: argument 2: expected a constant up to 3, got 4
define void @f() {
  call void @llvm.prefetch.p0(ptr null, i32 0, i32 4, i32 0)
  ret void
}
; ---
; says: argument 0: expected an integer
define void @f() {
  call float @llvm.vector.reduce.add.v2f32(<2 x float> poison)
  ret void
}
; ---
; says: argument 1: expected i64, got i32
define void @f() {
  call ptr @llvm.ptrmask.p0.i32(ptr null, i32 0)
  ret void
}
; ---
; says: cannot cast <2 x i8> to <2 x i8>
define void @f() {
  call <2 x i8> @llvm.vp.zext(<2 x i8> poison, <2 x i1> poison, i32 0)
  ret void
}
; ---
; says: integers of 8 bits or more
define void @f() {
  call <2 x i1> @llvm.stepvector.v2i1()
  ret void
}
; ---
; says: expected a list of one scope
define void @f() {
  call void @llvm.experimental.noalias.scope.decl(metadata !{})
  ret void
}
; ---
; says: expected a thread-local global
define void @f() {
  call ptr @llvm.threadlocal.address.p0(ptr @f)
  ret void
}
; ---
define void @f(i32 %n) {
  call void @llvm.assume(i1 true) ["align"(ptr null, i64 8, i32 %n), "nonnull"(ptr null), "cold"(), "ignore"(i8 0)]
  ret void
}
; ---
; says: "align": the bundle has the wrong operands
define void @f() {
  call void @llvm.assume(i1 true) ["align"(ptr null)]
  ret void
}
; ---
; says: expected the name of an attribute
define void @f() {
  call void @llvm.assume(i1 true) ["pretty"(ptr null)]
  ret void
}
; ---
; says: it can only be called
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  invoke void @llvm.trap() to label %n unwind label %u
n:
  ret void
u:
  %l = landingpad i32 cleanup
  ret void
}
; ---
; says: llvm.umax.i8: expected 2 arguments, got 1
; says: should be: declare i8 @llvm.umax.i8(i8, i8)
declare i8 @llvm.umax.i8(i8)
define void @f() {
  call i8 @llvm.umax.i8(i8 0)
  call i8 @llvm.umax.i8(i8 1)
  ret void
}
; ---
; says: return value: expected a literal struct of 2 values, got i8
; says: declare { i8, i1 } @llvm.uadd.with.overflow.i8(i8, i8)
declare i8 @llvm.uadd.with.overflow.i8(i8, i8)
define void @f() {
  call i8 @llvm.uadd.with.overflow.i8(i8 0, i8 0)
  ret void
}
; ---
; says: should be: declare i8 @llvm.smin.i8(i8, i8)
declare i16 @llvm.smin.i8(i8, i8)
define void @f() {
  call i16 @llvm.smin.i8(i8 0, i8 0)
  ret void
}
; ---
; says: expected <2 x i1> (i1 in each lane of the return value), got i1
declare <2 x i8> @llvm.masked.load(ptr, i1, <2 x i8>)
define void @f() {
  call <2 x i8> @llvm.masked.load(ptr null, i1 0, <2 x i8> poison)
  ret void
}
; ---
; says: a direct call cannot have
define void @f(ptr %p, i32 %n) {
  call void @f(ptr %p, i32 %n) ["ptrauth"(i32 0, i64 1)]
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  call void %p() ["ptrauth"(i32 0, i64 1), "kcfi"(i32 7)]
  ret void
}
; ---
declare ptr @llvm.objc.retainAutoreleasedReturnValue(ptr)
define void @f(ptr %p, i32 %n) {
  call ptr %p() ["clang.arc.attachedcall"(ptr @llvm.objc.retainAutoreleasedReturnValue)]
  ret void
}
; ---
; says: wrong operands
define void @f(ptr %p, i32 %n) {
  call ptr %p() ["clang.arc.attachedcall"(ptr @f)]
  ret void
}
; ---
; says: only an intrinsic may return x86_amx
define void @f(ptr %p, i32 %n) {
  call x86_amx %p()
  ret void
}
; ---
; says: an alignment of 2^32 at most
define void @f(ptr %p, i32 %n) {
  call void %p(<2147483649 x i16> poison)
  ret void
}
; ---
; says: fast-math flags: expected floating-point numbers, got i8
define void @f(ptr %p, i32 %n) {
  call fast i8 %p()
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  call nnan { float, float } %p()
  ret void
}
; ---
; says: "{ax" is malformed
define void @f(ptr %p, i32 %n) {
  call void asm "", "{ax"(i32 0)
  ret void
}
; ---
; says: "" is malformed
define void @f(ptr %p, i32 %n) {
  call void asm "", "r,"(i32 0)
  ret void
}
; ---
; says: outputs must come first
define void @f(ptr %p, i32 %n) {
  call i32 asm "", "r,=r"(i32 0)
  ret void
}
; ---
; says: only an input can be tied
define void @f(ptr %p, i32 %n) {
  call i32 asm "", "=r,0,0"(i32 0, i32 0)
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  call i32 asm "", "=r|m,0|r,r|0,~{a|b}"(i32 0, i32 0)
  ret void
}
; ---
; says: only several results come in a struct
define void @f(ptr %p, i32 %n) {
  call { i32 } asm "", "=r"()
  ret void
}
; ---
; says: name 0 labels, but it has 1
define void @f(ptr %p, i32 %n) {
  callbr void asm "", ""() to label %r [label %r]
r:
  ret void
}
; ---
; says: cannot both jump and unwind
define void @f(ptr %p, i32 %n) {
  callbr void asm unwind "", ""() to label %r []
r:
  ret void
}
