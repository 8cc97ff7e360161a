; A task's stack may be a few hundred bytes, which is why this buffer is on the heap.
; in @send has: @malloc
target triple = "thumbv7m-unknown-none-eabi"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
declare noalias ptr @malloc(i32)
declare void @free(ptr)
declare void @fill(ptr captures(none)) nofree nocallback
define void @send() {
  %p = call ptr @malloc(i32 1000)
  call void @fill(ptr %p)
  call void @free(ptr %p)
  ret void
}
