; The new function is invoked in the place of the calls. The load must not go with them if the landing pad reads it.
; in @a has: invoke void @outlined
; in @b lacks: @use(
; in @reads has: %v = load volatile
; in @reads has: @cleanup(i32 %v)
; in @outlined lacks: .only
declare void @use(i32, i32)
declare void @cleanup(i32)
declare i32 @personality(...)

define void @a(ptr %p) minsize personality ptr @personality {
  store volatile i32 1000, ptr %p
  store volatile i32 2000, ptr %p
  %v = load volatile i32, ptr %p
  invoke void @use(i32 %v, i32 0) to label %ok0 unwind label %pad
ok0:
  invoke void @use(i32 %v, i32 1) to label %ok1 unwind label %pad
ok1:
  invoke void @use(i32 %v, i32 2) to label %ok2 unwind label %pad
ok2:
  invoke void @use(i32 %v, i32 3) to label %ok3 unwind label %pad
ok3:
  invoke void @use(i32 %v, i32 4) to label %ok4 unwind label %pad
ok4:
  invoke void @use(i32 %v, i32 5) to label %ok5 unwind label %pad
ok5:
  call void @a.only()
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @cleanup(i32 1)
  resume { ptr, i32 } %e
}
declare void @a.only()
define void @b(ptr %p, i8 %other) minsize personality ptr @personality {
  store volatile i32 1000, ptr %p
  store volatile i32 2000, ptr %p
  %v = load volatile i32, ptr %p
  invoke void @use(i32 %v, i32 0) to label %ok0 unwind label %pad
ok0:
  invoke void @use(i32 %v, i32 1) to label %ok1 unwind label %pad
ok1:
  invoke void @use(i32 %v, i32 2) to label %ok2 unwind label %pad
ok2:
  invoke void @use(i32 %v, i32 3) to label %ok3 unwind label %pad
ok3:
  invoke void @use(i32 %v, i32 4) to label %ok4 unwind label %pad
ok4:
  invoke void @use(i32 %v, i32 5) to label %ok5 unwind label %pad
ok5:
  call void @b.only()
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @cleanup(i32 2)
  resume { ptr, i32 } %e
}
declare void @b.only()
define void @reads(ptr %p) minsize personality ptr @personality {
  store volatile i32 1000, ptr %p
  store volatile i32 2000, ptr %p
  %v = load volatile i32, ptr %p
  invoke void @use(i32 %v, i32 0) to label %ok0 unwind label %pad
ok0:
  invoke void @use(i32 %v, i32 1) to label %ok1 unwind label %pad
ok1:
  invoke void @use(i32 %v, i32 2) to label %ok2 unwind label %pad
ok2:
  invoke void @use(i32 %v, i32 3) to label %ok3 unwind label %pad
ok3:
  invoke void @use(i32 %v, i32 4) to label %ok4 unwind label %pad
ok4:
  invoke void @use(i32 %v, i32 5) to label %ok5 unwind label %pad
ok5:
  call void @reads.only()
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @cleanup(i32 %v)
  resume { ptr, i32 } %e
}
declare void @reads.only()
