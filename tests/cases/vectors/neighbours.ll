; a store of an odd width leaves the bytes beside it alone
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %x = load i24, ptr addrspace(1) %a, align 4
  %a2 = getelementptr i32, ptr addrspace(1) %a, i64 2
  %y = load i48, ptr addrspace(1) %a2, align 4
  %m = sub i8 0, 1
  %all = sext i8 %m to i32
  %o1 = getelementptr i32, ptr addrspace(1) %o, i64 1
  %o2 = getelementptr i32, ptr addrspace(1) %o, i64 2
  %o3 = getelementptr i8, ptr addrspace(1) %o, i64 3
  %o14 = getelementptr i8, ptr addrspace(1) %o, i64 14
  %half = trunc i32 %all to i16
  store i8 %m, ptr addrspace(1) %o3, align 1
  store i32 %all, ptr addrspace(1) %o1, align 4
  store i16 %half, ptr addrspace(1) %o14, align 2
  store i24 %x, ptr addrspace(1) %o, align 4
  store i48 %y, ptr addrspace(1) %o2, align 4
  ret void
}
