; A visible function keeps its signature. Two spaces in one pointer, a null among local pointers, a slot whose
; address is let out and an atomic on private memory all stay generic.
; has: define i32 @read(ptr %p)
; has: define internal i32 @read.as1(ptr addrspace(1) %p)
; has: call i32 @read(ptr %mixed)
; has: call i32 @read(ptr %or.null)
; has: call i32 @read(ptr %reloaded)
; has: call i32 @read.as1(ptr addrspace(1) %global.or.null)
; has: atomicrmw add ptr %private,
; has: icmp eq ptr %local, null
; has: define internal void @walk(ptr addrspace(3) %p)
; in @walk has: call void @walk(ptr addrspace(3) %next)
target triple = "amdgcn-amd-amdhsa"
target datalayout = "A5"

declare void @change(ptr addrspace(5))

define i32 @read(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define internal void @walk(ptr %p) {
  %next = getelementptr i8, ptr %p, i64 4
  call void @walk(ptr %next)
  ret void
}

define amdgpu_kernel void @k(ptr %g, ptr addrspace(3) %l, i1 %c) {
  %own = alloca i32, addrspace(5)
  %slot = alloca ptr, addrspace(5)
  %local = addrspacecast ptr addrspace(3) %l to ptr
  %private = addrspacecast ptr addrspace(5) %own to ptr
  %mixed = select i1 %c, ptr %g, ptr %local
  %or.null = select i1 %c, ptr null, ptr %local
  %global.or.null = select i1 %c, ptr null, ptr %g
  store ptr %g, ptr addrspace(5) %slot
  call void @change(ptr addrspace(5) %slot)
  %reloaded = load ptr, ptr addrspace(5) %slot
  call i32 @read(ptr %mixed)
  call i32 @read(ptr %or.null)
  call i32 @read(ptr %reloaded)
  call i32 @read(ptr %global.or.null)
  atomicrmw add ptr %private, i32 1 monotonic
  %is.null = icmp eq ptr %local, null
  call void @walk(ptr %local)
  ret void
}
