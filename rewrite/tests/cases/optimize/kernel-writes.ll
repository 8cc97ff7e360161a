; One caller of the helper passes memory that its kernel writes, and the other kernel's pointers may alias.
; Only the function that reaches a barrier has to stay convergent.
; lacks: !invariant.load
; has: define internal*@read(*#0
; lacks: attributes #0 = {*convergent
; has: attributes #1 = { convergent
target triple = "amdgcn-amd-amdhsa"

define internal float @read(ptr %p) convergent noinline {
  %v = load float, ptr %p
  ret float %v
}

define amdgpu_kernel void @update(ptr noalias %in, ptr noalias %both) convergent {
  %a = call float @read(ptr %in)
  call void @llvm.amdgcn.s.barrier()
  %b = call float @read(ptr %both)
  %sum = fadd float %a, %b
  store float %sum, ptr %both
  ret void
}

define amdgpu_kernel void @copy(ptr %in, ptr %out) {
  %v = load float, ptr %in
  store float %v, ptr %out
  ret void
}
