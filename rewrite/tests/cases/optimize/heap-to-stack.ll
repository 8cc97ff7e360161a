; A buffer of at most 63 bytes is only lent out. A tail call may not see the stack.
; One that is kept, one of any size, and one that the next round of a loop still reads stay on the heap.
; in @bounded has: alloca [63 x i8], align 16
; in @bounded has: llvm.memset
; in @bounded lacks: @calloc
; in @bounded lacks: @free
; in @bounded lacks: tail call
; in @object lacks: @_Znwm
; in @object lacks: @_ZdlPv
; in @kept has: @malloc
; in @unbounded has: @malloc
; in @carried has: @malloc
; in @replaceable has: @_Znwm
; beyond-lto: @calloc(
declare noalias ptr @malloc(i64)
declare noalias ptr @calloc(i64, i64)
declare void @free(ptr)
declare ptr @_Znwm(i64) nobuiltin
declare void @_ZdlPv(ptr) nobuiltin
declare void @fill(ptr captures(none)) nofree nocallback
declare void @keep(ptr) nofree nocallback
declare i32 @__gxx_personality_v0(...)

define void @bounded(i64 %n) {
  %size = and i64 %n, 63
  %p = call ptr @calloc(i64 %size, i64 1)
  tail call void @fill(ptr %p)
  call void @free(ptr %p)
  ret void
}

define void @object() personality ptr @__gxx_personality_v0 {
  %p = invoke ptr @_Znwm(i64 8) builtin to label %made unwind label %pad
made:
  call void @fill(ptr %p)
  call void @_ZdlPv(ptr %p) builtin
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

define void @replaceable() {
  %p = call ptr @_Znwm(i64 8)
  call void @fill(ptr %p)
  call void @_ZdlPv(ptr %p)
  ret void
}

define void @kept() {
  %p = call ptr @malloc(i64 8)
  call void @keep(ptr %p)
  ret void
}

define void @unbounded(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  call void @fill(ptr %p)
  call void @free(ptr %p)
  ret void
}

define void @carried(ptr %first) {
entry:
  br label %loop
loop:
  %previous = phi ptr [ %first, %entry ], [ %p, %loop ]
  %p = call ptr @malloc(i64 8)
  call void @fill(ptr %p)
  call void @fill(ptr %previous)
  br label %loop
}
