; The instructions of extensions, from OpenCL C's names and from their own.
; flag: --spirv-ext=+all
; has: OpSubgroup2DBlockLoadINTEL (Constant (Int 32 0) 2) (Constant (Int 32 0) 16) (Constant (Int 32 0) 8) (Constant (Int 32 0) 1) %in %width %height %pitch %at
; has: OpSubgroup2DBlockLoadTransformINTEL (Constant (Int 32 0) 2) (Constant (Int 32 0) 16) (Constant (Int 32 0) 16)
; has: %out %width %height %pitch %at
; has: %a %b (ConstantNull (Vector (Float 32) 8)) MatrixMultiplyAccumulateOperands(MATRIX_A_PACKED_B_FLOAT16_INTEL | MATRIX_B_PACKED_B_FLOAT16_INTEL)
; has: (MATRIX_A_SIGNED_COMPONENTS_INTEL | MATRIX_A_PACKED_INT8_INTEL | MATRIX_B_PACKED_INT8_INTEL)
; has: OpSubgroupBlockPrefetchINTEL %in (Constant (Int 32 0) 8)
; has: %short = OpConvertFToBF16INTEL
; has: %long = OpConvertBF16ToFINTEL
; has: %rounded = OpRoundFToTF32INTEL
; has: %time = OpReadClockKHR (Vector (Int 32 0) 2) (Constant (Int 32 0) 2)
; has: %cycles = OpReadClockKHR (Int 64 0) (Constant (Int 32 0) 3)
; has: %bits = OpBitwiseFunctionINTEL
; has: %texel = OpSubgroupImageBlockReadINTEL (Int 32 0) %image %at
; has: %row = OpSubgroupImageMediaBlockReadINTEL (Int 32 0) %image %at %width %height
; has: %total = OpGroupIAdd (Int 16 0)
; lacks: "_Z
; back: __spirv_Subgroup2DBlockStoreINTEL
; back: __spirv_SubgroupMatrixMultiplyAccumulateINTEL
target triple = "spir64"

%Image = type target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %width, i32 %height, i32 %pitch, <2 x i32> %at, %Image %image) {
  %tile = alloca <8 x i32>
  call void @_Z41intel_sub_group_2d_block_read_16b_8r16x1cPU3AS1viiiDv2_iPt(ptr addrspace(1) %in, i32 %width, i32 %height, i32 %pitch, <2 x i32> %at, ptr %tile)
  %a = load <8 x i16>, ptr %tile
  call void @_Z52intel_sub_group_2d_block_read_transform_16b_16r16x1cPU3AS1viiiDv2_iPj(ptr addrspace(1) %in, i32 %width, i32 %height, i32 %pitch, <2 x i32> %at, ptr %tile)
  %b = load <8 x i32>, ptr %tile
  %c = call <8 x float> @_Z40intel_sub_group_bf16_bf16_matrix_mad_k16Dv8_sDv8_iDv8_f(<8 x i16> %a, <8 x i32> %b, <8 x float> zeroinitializer)
  %d = call <8 x i32> @_Z36intel_sub_group_i8_u8_matrix_mad_k32Dv8_sDv8_jDv8_i(<8 x i16> %a, <8 x i32> %b, <8 x i32> %b)
  store <8 x float> %c, ptr %tile
  call void @_Z42intel_sub_group_2d_block_write_32b_8r16x1cPU3AS1viiiDv2_iPj(ptr addrspace(1) %out, i32 %width, i32 %height, i32 %pitch, <2 x i32> %at, ptr %tile)
  call void @_Z34intel_sub_group_block_prefetch_us4PU3AS1Kv(ptr addrspace(1) %in)
  %short = call <8 x i16> @_Z34intel_convert_bfloat168_as_ushort8Dv8_f(<8 x float> %c)
  %long = call <8 x float> @_Z33intel_convert_as_bfloat168_float8Dv8_t(<8 x i16> %short)
  %rounded = call <8 x float> @__spirv_RoundFToTF32INTEL(<8 x float> %long)
  %time = call <2 x i32> @_Z26clock_read_hilo_work_groupv()
  %cycles = call i64 @llvm.readcyclecounter()
  %bits = call i32 @__spirv_BitwiseFunctionINTEL(i32 %width, i32 %height, i32 %pitch, i32 150)
  %texel = call i32 @_Z26intel_sub_group_block_read14ocl_image2d_roDv2_i(%Image %image, <2 x i32> %at)
  %row = call i32 @_Z35intel_sub_group_media_block_read_uiDv2_iii14ocl_image2d_ro(<2 x i32> %at, i32 %width, i32 %height, %Image %image)
  %total = call i16 @_Z26intel_sub_group_reduce_adds(i16 1)
  ret void
}

declare void @_Z41intel_sub_group_2d_block_read_16b_8r16x1cPU3AS1viiiDv2_iPt(ptr addrspace(1), i32, i32, i32, <2 x i32>, ptr)
declare void @_Z52intel_sub_group_2d_block_read_transform_16b_16r16x1cPU3AS1viiiDv2_iPj(ptr addrspace(1), i32, i32, i32, <2 x i32>, ptr)
declare <8 x float> @_Z40intel_sub_group_bf16_bf16_matrix_mad_k16Dv8_sDv8_iDv8_f(<8 x i16>, <8 x i32>, <8 x float>)
declare <8 x i32> @_Z36intel_sub_group_i8_u8_matrix_mad_k32Dv8_sDv8_jDv8_i(<8 x i16>, <8 x i32>, <8 x i32>)
declare void @_Z42intel_sub_group_2d_block_write_32b_8r16x1cPU3AS1viiiDv2_iPj(ptr addrspace(1), i32, i32, i32, <2 x i32>, ptr)
declare void @_Z34intel_sub_group_block_prefetch_us4PU3AS1Kv(ptr addrspace(1))
declare <8 x i16> @_Z34intel_convert_bfloat168_as_ushort8Dv8_f(<8 x float>)
declare <8 x float> @_Z33intel_convert_as_bfloat168_float8Dv8_t(<8 x i16>)
declare <8 x float> @__spirv_RoundFToTF32INTEL(<8 x float>)
declare <2 x i32> @_Z26clock_read_hilo_work_groupv()
declare i32 @__spirv_BitwiseFunctionINTEL(i32, i32, i32, i32)
declare i32 @_Z26intel_sub_group_block_read14ocl_image2d_roDv2_i(%Image, <2 x i32>)
declare i32 @_Z35intel_sub_group_media_block_read_uiDv2_iii14ocl_image2d_ro(<2 x i32>, i32, i32, %Image)
declare i16 @_Z26intel_sub_group_reduce_adds(i16)
