; The stack of a GPU has no atomics.
; has: call*@malloc
; lacks: alloca
target triple = "nvptx64-nvidia-cuda"
declare ptr @malloc(i64)
declare void @free(ptr)

define void @inc(ptr %p) noinline {
  %o = atomicrmw add ptr %p, i32 1 monotonic
  ret void
}

define ptx_kernel void @k(ptr %o) {
  %p = call ptr @malloc(i64 4)
  store i32 0, ptr %p
  call void @inc(ptr %p)
  %v = load i32, ptr %p
  store i32 %v, ptr %o
  call void @free(ptr %p)
  ret void
}
