; If the linker replaces @f, @a still names this body, and so no longer equals @f.
; in @t has: call*%p()
; in @t lacks: !callees
@a = internal alias i32 (), ptr @f
@b = alias i32 (), ptr @k

define weak i32 @f() {
  ret i32 1
}

define i32 @k() {
  ret i32 3
}

define internal i32 @g() {
  ret i32 2
}

define i32 @t(i1 %c) {
  %p = select i1 %c, ptr @a, ptr @g
  %r = call i32 %p()
  ret i32 %r
}

define i32 @u(i1 %c) {
  %p = select i1 %c, ptr @b, ptr @g
  %r = call i32 %p()
  ret i32 %r
}
