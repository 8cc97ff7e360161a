; The two getters differ only in the name of a struct and in what they promise, and then their callers are
; equal too. A function whose address may be compared keeps that address.
; has: define internal*@get.a(
; lacks: @get.b(
; lacks: @show.b(
; in @get.a lacks: !range
; has: @handlers = global [2 x ptr] [ptr @first, ptr @second]
; beyond-lto: @get.b(
%A = type { i32, i32 }
%B = type { float, i32 }

declare void @use(i32)

@handlers = global [2 x ptr] [ptr @first, ptr @second]

define internal i32 @get.a(ptr %p) minsize noinline {
  call void @use(i32 0)
  %field = getelementptr inbounds %A, ptr %p, i64 0, i32 1
  %v = load i32, ptr %field, !range !0
  ret i32 %v
}
define internal i32 @get.b(ptr %p) minsize noinline {
  call void @use(i32 0)
  %field = getelementptr inbounds %B, ptr %p, i64 0, i32 1
  %v = load i32, ptr %field
  ret i32 %v
}
define internal void @show.a(ptr %p) minsize noinline {
  %v = call i32 @get.a(ptr %p)
  call void @use(i32 %v)
  ret void
}
define internal void @show.b(ptr %p) minsize noinline {
  %v = call i32 @get.b(ptr %p)
  call void @use(i32 %v)
  ret void
}
define internal void @first() minsize {
  ret void
}
define internal void @second() minsize {
  ret void
}

define void @main(ptr %a, ptr %b) {
  call void @show.a(ptr %a)
  call void @show.b(ptr %b)
  ret void
}

!0 = !{i32 0, i32 2}
