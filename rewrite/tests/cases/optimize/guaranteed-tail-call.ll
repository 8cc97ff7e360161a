; A slot on the stack would cost this call its `tail`, and the loop would overflow the stack.
; in @loop has: tail call tailcc
declare ptr @malloc(i64)
declare void @free(ptr)

define internal tailcc i32 @loop(i32 %n) {
  %p = call ptr @malloc(i64 64)
  store i32 %n, ptr %p
  %q = getelementptr i8, ptr %p, i64 0
  %v = load i32, ptr %q
  call void @free(ptr %p)
  %z = icmp eq i32 %v, 0
  br i1 %z, label %d, label %m
m:
  %k = sub i32 %v, 1
  %r = tail call tailcc i32 @loop(i32 %k)
  ret i32 %r
d:
  ret i32 %v
}

define i32 @main() {
  %r = call tailcc i32 @loop(i32 1000000)
  ret i32 %r
}
