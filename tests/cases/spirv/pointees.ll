; Pointees travel up and down calls, and through memory. A helper that takes any pointer makes nobody agree.
; flag: --only=none
; has: %top = OpFunctionParameter (Pointer CrossWorkgroup (Float 32))
; has: %passed = OpFunctionParameter (Pointer CrossWorkgroup (Float 32))
; has: %unused = OpFunctionParameter (Pointer CrossWorkgroup (Int 64 0))
; has: %shorts = OpFunctionParameter (Pointer CrossWorkgroup (Int 16 0))
; has: %slot = OpVariable (Pointer Function (Pointer CrossWorkgroup (Float 32))) Function
; has: %mangled = OpFunctionParameter (Pointer Workgroup (Vector (Float 64) 2))
; has: %cycle = OpVariable
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %top, ptr addrspace(1) %longs, ptr addrspace(1) %shorts) {
  call void @middle(ptr addrspace(1) %top)
  store i64 0, ptr addrspace(1) %longs
  store i16 0, ptr addrspace(1) %shorts
  call void @any(ptr addrspace(1) %longs)
  call void @any(ptr addrspace(1) %shorts)
  %cycle = alloca ptr
  store ptr %cycle, ptr %cycle
  ret void
}

define void @middle(ptr addrspace(1) %passed) {
  %slot = alloca ptr addrspace(1)
  store ptr addrspace(1) %passed, ptr %slot
  %again = load ptr addrspace(1), ptr %slot
  call void @bottom(ptr addrspace(1) %again)
  call void @middle(ptr addrspace(1) %again)
  ret void
}

define void @bottom(ptr addrspace(1) %p) {
  store float 1.0, ptr addrspace(1) %p
  ret void
}

define void @any(ptr addrspace(1) %unused) {
  ret void
}

define void @_Z1fPU3AS3Dv2_d(ptr addrspace(3) %mangled) {
  ret void
}
