; Only @own always gets memory that no other thread can reach.
; in @own has: !nosanitize
; in @mixed lacks: !nosanitize
; in @published lacks: !nosanitize
; in @lent lacks: !nosanitize
@shared = global i32 0
@mailbox = global ptr null
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @in_parallel(ptr captures(none))

define internal void @own(ptr %p) noinline sanitize_thread {
  store i32 1, ptr %p
  ret void
}
define internal void @mixed(ptr %p) noinline sanitize_thread {
  store i32 1, ptr %p
  ret void
}
define internal void @published(ptr %p) noinline sanitize_thread {
  store i32 1, ptr %p
  ret void
}
define internal void @lent(ptr %p) noinline sanitize_thread {
  store i32 1, ptr %p
  ret void
}
define internal void @publish(ptr %p) noinline sanitize_thread {
  store ptr %p, ptr @mailbox
  ret void
}
define void @main(i1 %c) sanitize_thread {
  %a = alloca i32
  %b = alloca i32
  %d = alloca i32
  %heap = call ptr @malloc(i64 4)
  call void @own(ptr %a)
  call void @own(ptr %heap)
  call void @free(ptr %heap)
  %either = select i1 %c, ptr %a, ptr @shared
  call void @mixed(ptr %either)
  call void @published(ptr %b)
  call void @publish(ptr %b)
  call void @lent(ptr %d)
  call void @in_parallel(ptr %d)
  ret void
}
