; What is attached to instructions and globals, and the module's own.
; says: in order and apart
define void @f(ptr %p, i32 %n) {
  %a = load i128, ptr %p, !range !{i128 0, i128 4, i128 -2, i128 -1}
  ret void
}
; ---
; says: !range: it applies only to a load or a call
define void @f(ptr %p, i32 %n) {
  %a = callbr i8 asm "", "=r"() to label %r [], !range !{i8 0, i8 2}
r:
  ret void
}
; ---
; says: !fpmath: expected one positive float
define void @f(ptr %p, i32 %n) {
  %a = fadd float 1.0, 1.0, !fpmath !{float -1.0}
  ret void
}
; ---
; says: !noalias.addrspace: bound: expected i32
define void @f(ptr %p, i32 %n) {
  store i8 0, ptr %p, !noalias.addrspace !{i8 0, i8 1}
  ret void
}
; ---
; says: !nofree: it applies only to an inttoptr
define void @f(ptr %p, i32 %n) {
  %a = load ptr, ptr %p, !nofree !{}
  ret void
}
; ---
; says: !captures: expected what is captured
define void @f(ptr %p, i32 %n) {
  store ptr %p, ptr %p, !captures !{!"all"}
  ret void
}
; ---
; says: !llvm.access.group: expected distinct
define void @f(ptr %p, i32 %n) {
  store i8 0, ptr %p, !llvm.access.group !{!{}}
  ret void
}
; ---
; says: !annotation: expected strings
define void @f(ptr %p, i32 %n) {
  store i8 0, ptr %p, !annotation !{i32 0}
  ret void
}
; ---
; says: !mmra: expected a pair
define void @f(ptr %p, i32 %n) {
  fence seq_cst, !mmra !{!"a"}
  ret void
}
; ---
; says: !callsite: expected a list of integers
define void @f(ptr %p, i32 %n) {
  call void %p(), !callsite !{}
  ret void
}
; ---
; says: !memprof: expected call stacks
define void @f(ptr %p, i32 %n) {
  call void %p(), !memprof !{!{!{}, !"cold"}}
  ret void
}
; ---
; says: !alloc_token: expected a name
define void @f(ptr %p, i32 %n) {
  call void %p(), !alloc_token !{!"a"}
  ret void
}
; ---
; says: expected one integer of up to 32 bits
define void @f(ptr %p, i32 %n) {
  br label %r, !llvm.loop !{!{!"llvm.loop.estimated_trip_count", i64 1}}
r:
  ret void
}
; ---
define void @f(ptr %p, i32 %n) {
  %a = fadd float 1.0, 1.0, !fpmath !{float 2.5}, !annotation !{!"a", !{!"b"}}
  store ptr %p, ptr %p, !captures !{!"address"}, !mmra !{!{!"a", !"b"}}, !llvm.access.group !0
  %b = inttoptr i64 1 to ptr, !nofree !{}, !dereferenceable !{i64 1}
  call void %p(), !memprof !{!{!{i64 1}, !"cold", !{i64 1, i64 2}}}, !callsite !{i64 1}
  call void %p(), !prof !{!"VP", i32 0, i64 9, i64 1, i64 9}, !alloc_token !{!"a", i1 true}
  call void %p(), !prof !{!"unknown", !"pass"}
  ret void
}
!0 = distinct !{}
; ---
; says: expected branch weights or a value profile
define void @f(ptr %p, i32 %n) {
  call void %p(), !prof !{!"weights", i32 1}
  ret void
}
; ---
; says: expected a kind from 0 to 2
define void @f(ptr %p, i32 %n) {
  call void %p(), !prof !{!"VP", i32 3, i64 9, i64 1, i64 9}
  ret void
}
; ---
; says: !prof: expected an entry count
define void @f() !prof !{!"branch_weights", i32 1} {
  ret void
}
; ---
; says: !prof: only a function definition
declare !prof !{!"function_entry_count", i64 1} void @f()
; ---
; says: !kcfi_type: expected one i32
declare !kcfi_type !{i64 1} void @f()
; ---
; says: !associated: expected one pointer, to something else
@a = global i8 0, !associated !{ptr @b}
@b = alias i8, ptr @a
; ---
; says: !absolute_symbol: bound: expected i64
@a = external global i8, !absolute_symbol !{i32 0, i32 8}
; ---
@a = external global i8, !absolute_symbol !{i64 -1, i64 -1}
@b = global i8 0, !associated !{ptr @a}, !implicit.ref !{ptr @a}
define void @f() !prof !{!"function_entry_count", i64 1} !kcfi_type !{i32 1} {
  ret void
}
; ---
; says: !llvm.ident: expected nodes of one string
!llvm.ident = !{!0}
!0 = !{i32 1}
; ---
; says: not negative
!llvm.module.flags = !{!0}
!0 = !{i32 8, !"a", i32 -1}
; ---
; says: "wchar_size": expected an integer
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"wchar_size", !"four"}
; ---
; says: the value that another flag requires
!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"a", i32 1}
!1 = !{i32 3, !"b", !{!"a", i32 2}}
; ---
!llvm.module.flags = !{!0, !1, !2}
!0 = !{i32 1, !"a", !{i32 1}}
!1 = !{i32 3, !"b", !{!"a", !{i32 1}}}
!2 = !{i32 5, !"CG Profile", !{!{ptr @f, null, i64 1}}}
declare void @f()
; ---
; says: a list of callers
!llvm.module.flags = !{!0}
!0 = !{i32 5, !"CG Profile", !{!{i32 0, null, i64 1}}}
; ---
; says: go together
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"aarch64-elf-pauthabi-version", i32 1}
