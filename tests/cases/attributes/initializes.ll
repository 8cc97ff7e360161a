; must: @fill arg0 initializes((0, 8))
; must: @outer arg0 initializes((8, 16))
; must: @checked arg0 initializes((0, 4))
; must-not: @update arg0 initializes((0, 4))
; must-not: @sometimes arg0 initializes((0, 4))
; must-not: @peeked arg0 initializes((0, 4))
; why: Bytes are initialised only if every path that returns writes them before anything can read them.
declare void @peek(ptr)
define void @fill(ptr %p) {
  store i32 1, ptr %p
  %high = getelementptr inbounds i8, ptr %p, i64 4
  store i32 2, ptr %high
  ret void
}
define void @outer(ptr %p) {
  %field = getelementptr inbounds i8, ptr %p, i64 8
  call void @fill(ptr %field)
  ret void
}
define void @update(ptr %p) {
  %old = load i32, ptr %p
  store i32 %old, ptr %p
  ret void
}
define void @sometimes(ptr %p, i1 %c) {
  br i1 %c, label %write, label %out
write:
  store i32 1, ptr %p
  br label %out
out:
  ret void
}
define void @peeked(ptr %p) {
  call void @peek(ptr %p)
  store i32 1, ptr %p
  ret void
}
declare void @fail() noreturn nocallback
define void @checked(ptr %p, i1 %ok) {
  br i1 %ok, label %write, label %stop
write:
  store i32 1, ptr %p
  ret void
stop:
  call void @fail()
  unreachable
}
