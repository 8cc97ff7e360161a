; a <3 x i64> in memory, read through casts as <6 x i32>: an even lane and an odd one
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
@id = internal addrspace(1) global <3 x i64> <i64 u0x200000001, i64 u0x400000003, i64 u0x600000005>, align 32
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %c = bitcast ptr addrspace(1) @id to ptr addrspace(1)
  %g = addrspacecast ptr addrspace(1) %c to ptr addrspace(4)
  %v = load <6 x i32>, ptr addrspace(4) %g, align 32
  %even = extractelement <6 x i32> %v, i32 4
  %odd = extractelement <6 x i32> %v, i32 5
  store i32 %even, ptr addrspace(1) %o, align 4
  %o1 = getelementptr i32, ptr addrspace(1) %o, i64 1
  store i32 %odd, ptr addrspace(1) %o1, align 4
  ret void
}
