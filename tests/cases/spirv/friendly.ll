; Calls that name instructions, and the extensions that they may need.
; flag: --spirv-ext=+SPV_KHR_bfloat16,+SPV_EXT_shader_atomic_float_add,+SPV_INTEL_function_pointers
; has: OpDecorate %byte SaturatedConversion
; has: OpDecorate %byte FPRoundingMode RTZ
; has: = OpIAddCarry
; has: %max = OpExtInst (Int 32 0)
; has: u_max
; has: SpecId 7
; has: OpMemoryNamedBarrier %named (Constant (Int 32 0) 2) (Constant (Int 32 0) 264)
; has: %dot = OpSUDot
; has: = OpAtomicFAddEXT
; has: OpExtension "SPV_EXT_shader_atomic_float_add"
; has: OpFunctionPointerCallINTEL
; has: %texel = OpImageSampleExplicitLod
; has: "_Z16__spirv_not_mineii" Import
target triple = "spir64"

define void @f(float %x, i32 %n, ptr %pair, ptr addrspace(1) %cell, <4 x i8> %v, bfloat %b, ptr %callee,
               target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0) %image, target("spirv.Sampler") %sampler) {
  %byte = call i8 @_Z34__spirv_ConvertFToU_Ruchar_sat_rtzf(float %x)
  call void @_Z17__spirv_IAddCarryii(ptr sret({ i32, i32 }) %pair, i32 %n, i32 %n)
  %spec = call i32 @_Z20__spirv_SpecConstantii(i32 7, i32 3)
  %max = call i32 @_Z17__spirv_ocl_u_maxjj(i32 %n, i32 %spec)
  %dot = call i32 @_Z3dotDv4_hDv4_c(<4 x i8> %v, <4 x i8> %v)
  %old = atomicrmw fadd ptr addrspace(1) %cell, float %x monotonic
  %root = call bfloat @llvm.sqrt(bfloat %b)
  %sum = fadd bfloat %root, %b
  call void %callee(ptr %pair)
  call void @_Z16__spirv_not_mineii(i32 1, i32 2)
  %named = call target("spirv.NamedBarrier") @__spirv_NamedBarrierInitialize(i32 2)
  call void @__spirv_MemoryNamedBarrier(target("spirv.NamedBarrier") %named, i32 2, i32 326)
  %both = call ptr @__spirv_SampledImage(target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0) %image, target("spirv.Sampler") %sampler)
  br label %later
later:
  %texel = call <4 x float> @__spirv_ImageSampleExplicitLod_Rfloat4(ptr %both, float %x, i32 2, float 0.0)
  ret void
}

declare i8 @_Z34__spirv_ConvertFToU_Ruchar_sat_rtzf(float)
declare void @_Z17__spirv_IAddCarryii(ptr sret({ i32, i32 }), i32, i32)
declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
declare i32 @_Z17__spirv_ocl_u_maxjj(i32, i32)
declare i32 @_Z3dotDv4_hDv4_c(<4 x i8>, <4 x i8>)
declare void @_Z16__spirv_not_mineii(i32, i32)
declare ptr @__spirv_SampledImage(target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0), target("spirv.Sampler"))
declare <4 x float> @__spirv_ImageSampleExplicitLod_Rfloat4(ptr, float, i32, float)
declare target("spirv.NamedBarrier") @__spirv_NamedBarrierInitialize(i32)
declare void @__spirv_MemoryNamedBarrier(target("spirv.NamedBarrier"), i32, i32)
