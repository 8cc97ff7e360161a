; The types of operands, in instructions and constants.
define void @f() {
  %a = bitcast <2 x i32> poison to double
  %b = bitcast <1 x ptr> poison to ptr
  %c = ptrtoaddr ptr null to i64
  ret void
}
; ---
; says: as wide as its address
define void @f() {
  %a = ptrtoaddr ptr null to i32
  ret void
}
; ---
; says: expected a type with a size
%T = type opaque
define void @f() {
  %a = load %T, ptr null, align 1
  ret void
}
; ---
; says: expected a type with a size
%T = type opaque
define void @f() {
  %a = alloca [2 x %T], align 1
  ret void
}
; ---
; says: it cannot be release
define void @f() {
  %a = load atomic i32, ptr null release, align 4
  ret void
}
; ---
; says: power of two
define void @f() {
  store atomic i24 0, ptr null release, align 4
  ret void
}
; ---
define void @f() {
  store atomic <2 x i32> poison, ptr null release, align 8
  %a = atomicrmw fadd ptr null, <2 x half> poison monotonic
  ret void
}
; ---
; says: expected an integer type
define void @f() {
  %a = atomicrmw add ptr null, float 1.0 monotonic
  ret void
}
; ---
; says: an integer or a pointer
define void @f() {
  %a = cmpxchg ptr null, float 1.0, float 1.0 monotonic monotonic
  ret void
}
; ---
; says: the ordering on failure
define void @f() {
  %a = cmpxchg ptr null, i8 0, i8 0 monotonic release
  ret void
}
; ---
; says: a fence must
define void @f() {
  fence monotonic
  ret void
}
; ---
; says: by an i32 constant
define void @f() {
  %a = getelementptr {i8, i8}, ptr null, i32 0, i64 1
  ret void
}
; ---
define void @f() {
  %a = getelementptr {i8, [2 x i8]}, ptr null, <2 x i64> poison, <2 x i32> splat (i32 1), i8 9
  ret void
}
; ---
; says: the mask chooses a lane
define void @f() {
  %a = shufflevector <2 x i8> poison, <2 x i8> poison, <2 x i32> <i32 0, i32 4>
  ret void
}
; ---
; says: !range: bound: expected i8, got i32
define void @f() {
  %a = load i8, ptr null, !range !{i32 0, i32 2}
  ret void
}
; ---
; says: in order and apart
define void @f() {
  %a = load i8, ptr null, !range !{i8 0, i8 4, i8 2, i8 6}
  ret void
}
; ---
define void @f() {
  %a = load i8, ptr null, !range !{i8 -9, i8 4, i8 8, i8 -20}
  ret void
}
; ---
; says: !nonnull: value: expected a pointer
define void @f() {
  %a = load i8, ptr null, !nonnull !{}
  ret void
}
; ---
; says: !align: expected one i64
define void @f() {
  %a = load ptr, ptr null, !align !{i64 3}
  ret void
}
; ---
; says: !dereferenceable: expected one i64
define void @f() {
  %a = load ptr, ptr null, !dereferenceable !{}
  ret void
}
; ---
; says: expected 2 weights, got 1
define void @f() {
  br i1 true, label %r, label %r, !prof !{!"branch_weights", i32 1}
r:
  ret void
}
; ---
; says: a type with a size
define void @f(ptr %p, i32 %n) {
  %a = load target("a"), ptr %p, align 1
  ret void
}
; ---
; says: a type with a size
define void @f(ptr %p, i32 %n) {
  %a = alloca { [2 x <vscale x 1 x i8>] }, align 1
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  %a = alloca { <vscale x 1 x i8>, <vscale x 1 x i8> }
  %b = alloca target("aarch64.svcount")
  ret void
}
; ---
; says: cannot hold x86_amx
define void @f(ptr %p, i32 %n) {
  %a = alloca x86_amx
  ret void
}
; ---
; says: the stack is in addrspace(5)
target triple = "amdgcn-amd-amdhsa"
define void @f(ptr %p, i32 %n) {
  %a = alloca i8
  ret void
}
; ---
; says: cannot be an array
define void @f(ptr %p, i32 %n) {
  %a = alloca swifterror ptr, i32 2
  ret void
}
; ---
; says: fast-math flags
define void @f(ptr %p, i32 %n) {
  %a = select fast i1 true, ptr %p, ptr null
  ret void
}
; ---
; says: argument 0: expected the type of a value
%T = type opaque
declare void @f(%T)
; ---
; says: result: expected the type of a value
%T = type opaque
define void @f(ptr %p, i32 %n) {
  call %T %p()
  ret void
}
; ---
%T = type opaque
@a = external global %T
declare %T @f({ %T })
