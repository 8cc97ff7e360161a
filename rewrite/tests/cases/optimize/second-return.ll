; What is held across `setjmp` is let out before it: a block, and the pointer in a struct. An argument has been already.
; in @main has: asm sideeffect "", "r"(ptr %held)
; in @main has: extractvalue { ptr, i64 } %slice, 0
; in @main lacks: "r"(ptr %done)
; in @main lacks: "r"(ptr %given)
; in @main lacks: "r"(ptr %buffer)
; in @counts has: asm sideeffect "", "r"(ptr @counts)
; lacks: norecurse
@count = internal global i32 0
declare i32 @_setjmp(ptr) returns_twice
declare ptr @make()
declare { ptr, i64 } @make_slice()
declare void @use(ptr)
define i32 @main(ptr %given) norecurse {
  %buffer = alloca [200 x i8]
  %done = call ptr @make()
  call void @use(ptr %done)
  %held = call ptr @make()
  %slice = call { ptr, i64 } @make_slice()
  %field = getelementptr i8, ptr %held, i64 4
  %first = call i32 @_setjmp(ptr %buffer)
  %data = extractvalue { ptr, i64 } %slice, 0
  call void @use(ptr %field)
  call void @use(ptr %data)
  call void @use(ptr %given)
  call void @use(ptr %buffer)
  %r = call i32 @counts(ptr %given)
  ret i32 %r
}
define internal i32 @counts(ptr %buffer) {
  %first = call i32 @_setjmp(ptr %buffer)
  %old = load i32, ptr @count
  store i32 %first, ptr @count
  ret i32 %old
}
