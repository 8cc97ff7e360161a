; Older IR has pointers for images and events, and integers for samplers. Their types are found across calls.
; has: %image = OpFunctionParameter (Image (Void) 2D 0 0 0 0 Unknown ReadOnly)
; has: %passed = OpFunctionParameter (Image (Void) 2D 0 0 0 0 Unknown ReadOnly)
; has: %sampler = OpFunctionParameter (Sampler)
; has: (ConstantSampler (Sampler) Clamp 1 Linear)
; has: %slot = OpVariable (Pointer Function (Event)) Function
; has: %event = OpGroupAsyncCopy (Event)
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %image, ptr addrspace(1) %from, ptr addrspace(3) %to) {
  call void @helper(ptr addrspace(1) %image, i32 37)
  %slot = alloca ptr
  %event = call ptr @_Z21async_work_group_copyPU3AS3iPU3AS1Kim9ocl_event(ptr addrspace(3) %to, ptr addrspace(1) %from, i64 4, ptr null)
  store ptr %event, ptr %slot
  call void @_Z17wait_group_eventsiP9ocl_event(i32 1, ptr %slot)
  ret void
}

define void @helper(ptr addrspace(1) %passed, i32 %sampler) {
  %texel = call <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i(ptr addrspace(1) %passed, i32 %sampler, <2 x i32> zeroinitializer)
  ret void
}

declare <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i(ptr addrspace(1), i32, <2 x i32>)
declare ptr @_Z21async_work_group_copyPU3AS3iPU3AS1Kim9ocl_event(ptr addrspace(3), ptr addrspace(1), i64, ptr)
declare void @_Z17wait_group_eventsiP9ocl_event(i32, ptr)
