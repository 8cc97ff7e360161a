; What is proved becomes decorations, memory operands and storage classes.
; has: OpDecorate %p FuncParamAttr NoCapture
; has: OpDecorate %p FuncParamAttr NoWrite
; has: OpDecorate %p FuncParamAttr NoAlias
; has: OpDecorate %p Alignment 16
; has: %p Aligned 16
; has: %read = OpFunction (Int 32 0) Pure
; has: %p = OpFunctionParameter (Pointer CrossWorkgroup (Int 32 0))
; lacks: Generic
; lacks: %out FuncParamAttr NoWrite
; lacks: MaxByteOffset
target triple = "spir64"

define internal spir_func i32 @read(ptr addrspace(4) %p) {
  %value = load i32, ptr addrspace(4) %p, align 1
  ret i32 %value
}

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) noalias align 16 %in) {
  %generic = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
  %value = call spir_func i32 @read(ptr addrspace(4) %generic)
  store i32 %value, ptr addrspace(1) %out
  ret void
}
