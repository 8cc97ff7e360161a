; Calling conventions, and tail calls that must stay tail calls.
; says: an interrupt handler needs byval
declare x86_intrcc void @f(ptr)
; ---
declare x86_intrcc void @f(ptr byval(i64), i64)
; ---
; says: passes nothing on the stack, as sret does
declare spir_kernel void @f(ptr sret(i8))
; ---
declare spir_kernel void @f(ptr byval(i8))
; ---
; says: as byval does
declare amdgpu_ps void @f(ptr byval(i8))
; ---
; says: as byref does
target datalayout = "A5"
declare amdgpu_kernel void @f(ptr addrspace(5) byref(i8))
; ---
; says: needs an i1
declare amdgpu_gfx_whole_wave void @f(i32)
; ---
; says: permits no calls
define void @f(ptr %p, i32 %n) {
  call amdgpu_gfx_whole_wave void %p(i1 true)
  ret void
}
; ---
; says: permits no inreg
define tailcc void @f(i8 inreg %x) {
  musttail call tailcc void @f(i8 inreg %x)
  ret void
}
; ---
define swifttailcc void @f(ptr swiftself %x) {
  musttail call swifttailcc void %x(i8 0, ptr byval(i8) %x)
  ret void
}
; ---
; says: permits no variadic one
define tailcc void @f(...) {
  musttail call tailcc void (...) @f(...)
  ret void
}
; ---
; says: differ in align
define void @f(ptr byval(i8) align 4 %x) {
  musttail call void @f(ptr byval(i8) align 8 %x)
  ret void
}
; ---
define void @f(ptr align 4 %x) {
  musttail call void @f(ptr align 8 %x)
  ret void
}
; ---
; says: differ in alignstack
define void @f(i8 alignstack(8) %x) {
  musttail call void @f(i8 %x)
  ret void
}
; ---
; says: inline assembly cannot be one
define void @f() {
  musttail call void asm "", ""()
  ret void
}
