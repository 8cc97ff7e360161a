; flags: -O2
; prints: 0 50000000
target triple = "x86_64-pc-linux-gnu"
@steps = global i64 0
@states = internal global [5 x ptr] [ptr @a, ptr @b, ptr @c, ptr @d, ptr @halt]
@format = private constant [8 x i8] c"%d %ld\0A\00"
define internal tailcc i32 @halt(i64 %n) noinline {
  store i64 %n, ptr @steps
  ret i32 0
}
define internal tailcc i32 @a(i64 %n) noinline {
  %next = add i64 %n, 1
  %done = icmp eq i64 %next, 50000000
  %low = and i64 %next, 3
  %state = select i1 %done, i64 4, i64 %low
  %slot = getelementptr inbounds ptr, ptr @states, i64 %state
  %go = load ptr, ptr %slot
  %r = tail call tailcc i32 %go(i64 %next)
  ret i32 %r
}
define internal tailcc i32 @b(i64 %n) noinline {
  %r = tail call tailcc i32 @a(i64 %n)
  ret i32 %r
}
define internal tailcc i32 @c(i64 %n) noinline {
  %r = tail call tailcc i32 @b(i64 %n)
  ret i32 %r
}
define internal tailcc i32 @d(i64 %n) noinline {
  %r = tail call tailcc i32 @c(i64 %n)
  ret i32 %r
}
declare i32 @printf(ptr, ...)
define i32 @main() {
  %r = call tailcc i32 @a(i64 0)
  %n = load i64, ptr @steps
  call i32 (ptr, ...) @printf(ptr @format, i32 %r, i64 %n)
  ret i32 0
}
