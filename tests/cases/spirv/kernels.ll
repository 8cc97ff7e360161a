; Execution modes, and a kernel that is also called.
; has: LocalSize 8 4 1
; has: SubgroupSize 16
; has: OpExecutionMode %outer ContractionOff
; has: OpExecutionMode %outer DenormPreserve 32
; has: OpString "kernel_arg_type.inner.float*,"
; has: OpFunctionCall (Void) %inner
; lacks: OpExecutionMode %fused ContractionOff
target triple = "spir64"

define spir_kernel void @inner(ptr addrspace(1) %p) !reqd_work_group_size !0 !intel_reqd_sub_group_size !1 !kernel_arg_type !2 {
  %x = load float, ptr addrspace(1) %p
  %square = fmul float %x, %x
  %sum = fadd float %square, %x
  store float %sum, ptr addrspace(1) %p
  ret void
}

define spir_kernel void @outer(ptr addrspace(1) %p) {
  call spir_func void @inner(ptr addrspace(1) %p)
  ret void
}

define spir_kernel void @fused(float %x) {
  %square = fmul contract float %x, %x
  %sum = fadd contract float %square, %x
  ret void
}

!spirv.ExecutionMode = !{!3}
!0 = !{i32 8, i32 4}
!1 = !{i32 16}
!2 = !{!"float*"}
!3 = !{ptr @outer, i32 4459, i32 32}
