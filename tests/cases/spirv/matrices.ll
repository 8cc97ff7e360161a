; Cooperative matrices. The stride of a load counts what its symbol points to, or else the matrix's elements.
; flag: --spirv-ext=+SPV_KHR_cooperative_matrix,+SPV_KHR_bfloat16
; has: OpBitcast (Pointer CrossWorkgroup (Int 32 0)) %in
; has: OpBitcast (Pointer CrossWorkgroup (Float 16)) %in
; has: (Constant (Int 64 0) 16) Aligned 4
; has: OpCooperativeMatrixMulAddKHR
; has: %twice = OpFMul
; has: %length = OpCooperativeMatrixLengthKHR
; has: %element = OpAccessChain (Pointer Function (Float 32))
; has: OpCooperativeMatrixStoreKHR
; back: __spirv_CooperativeMatrixMulAddKHR
; back: __spirv_AccessChain
target triple = "spir64"

%A = type target("spirv.CooperativeMatrixKHR", half, 3, 8, 16, 0)
%B = type target("spirv.CooperativeMatrixKHR", half, 3, 16, 16, 1)
%C = type target("spirv.CooperativeMatrixKHR", float, 3, 8, 16, 2)

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i64 %index) {
  %slot = alloca %C
  %first = load i8, ptr addrspace(1) %in
  %wide = getelementptr double, ptr addrspace(1) %in, i64 %index
  %a = call %A @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1iil(ptr addrspace(1) %in, i32 0, i64 8)
  %b = call %B @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1vilii(ptr addrspace(1) %in, i32 1, i64 16, i32 2, i32 4)
  %zero = call %C @_Z26__spirv_CompositeConstructf(float 0.0)
  %sum = call %C @__spirv_CooperativeMatrixMulAddKHR(%A %a, %B %b, %C %zero)
  %twice = call %C @__spirv_MatrixTimesScalar(%C %sum, float 2.0)
  %more = call %C @__spirv_FAdd(%C %twice, %C %sum)
  %length = call i32 @__spirv_CooperativeMatrixLengthKHR(%C %more)
  %value = uitofp i32 %length to float
  %changed = call %C @__spirv_VectorInsertDynamic(%C %more, float %value, i64 %index)
  store %C %changed, ptr %slot
  %element = call ptr @__spirv_AccessChain(ptr %slot, i64 %index)
  store float 1.0, ptr %element
  %last = load %C, ptr %slot
  call void @__spirv_CooperativeMatrixStoreKHR(ptr addrspace(1) %out, %C %last, i32 0, i64 16)
  ret void
}

declare %A @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1iil(ptr addrspace(1), i32, i64)
declare %B @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1vilii(ptr addrspace(1), i32, i64, i32, i32)
declare %C @_Z26__spirv_CompositeConstructf(float)
declare %C @__spirv_CooperativeMatrixMulAddKHR(%A, %B, %C)
declare %C @__spirv_MatrixTimesScalar(%C, float)
declare %C @__spirv_FAdd(%C, %C)
declare i32 @__spirv_CooperativeMatrixLengthKHR(%C)
declare %C @__spirv_VectorInsertDynamic(%C, float, i64)
declare ptr @__spirv_AccessChain(ptr, i64)
declare void @__spirv_CooperativeMatrixStoreKHR(ptr addrspace(1), %C, i32, i64)
