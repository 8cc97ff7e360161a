; A field of a heap object is only ever 7, although a helper stores it and another loads it.
; in @main has: call void @use(i32 7)
; beyond-lto: load i32
declare noalias ptr @malloc(i64)
declare void @use(i32)

@config = internal global ptr null

define internal void @set(ptr %p) noinline {
  store i32 7, ptr %p
  ret void
}

define void @init() {
  %p = call ptr @malloc(i64 8)
  call void @set(ptr %p)
  %next = getelementptr inbounds i8, ptr %p, i64 4
  store ptr %next, ptr @other
  store ptr %p, ptr @config
  ret void
}

@other = internal global ptr null

define void @main() {
  %p = load ptr, ptr @config
  %v = load i32, ptr %p
  call void @use(i32 %v)
  ret void
}
