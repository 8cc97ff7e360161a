; Two functions differ in a number, an offset and a callee, and in what they promise. The others are near misses: @narrow
; has a callee whose argument is extended by its declaration alone, and @fast does not ask for the least code.
; in @first has: call void @first.merged(ptr*%p, i64*4, i32*7, ptr*@log)
; in @second has: call void @first.merged(ptr*%p, i64*8, i32*9, ptr*@warn)
; in @first.merged has: call void %
; in @first.merged lacks: !range
; in @narrow lacks: @first.merged
; in @fast has: @use(
; beyond-lto: %v, 9
declare void @use(i32, i32)
declare void @log(i32, i32)
declare void @warn(i32, i32)
declare void @extends(i32 signext, i32)

define void @first(ptr noundef %p) minsize {
  %field = getelementptr i8, ptr %p, i64 4
  %v = load i32, ptr %field, !range !0
  %w = add i32 %v, 7
  call void @log(i32 %w, i32 %v)
  call void @use(i32 %w, i32 0)
  call void @use(i32 %w, i32 1)
  call void @use(i32 %w, i32 2)
  call void @use(i32 %w, i32 3)
  call void @use(i32 %w, i32 4)
  call void @use(i32 %w, i32 5)
  call void @use(i32 %w, i32 6)
  call void @use(i32 %w, i32 7)
  call void @use(i32 %w, i32 8)
  call void @use(i32 %w, i32 9)
  ret void
}
define void @second(ptr %p) minsize {
  %field = getelementptr i8, ptr %p, i64 8
  %v = load i32, ptr %field
  %w = add i32 %v, 9
  call void @warn(i32 %w, i32 %v)
  call void @use(i32 %w, i32 0)
  call void @use(i32 %w, i32 1)
  call void @use(i32 %w, i32 2)
  call void @use(i32 %w, i32 3)
  call void @use(i32 %w, i32 4)
  call void @use(i32 %w, i32 5)
  call void @use(i32 %w, i32 6)
  call void @use(i32 %w, i32 7)
  call void @use(i32 %w, i32 8)
  call void @use(i32 %w, i32 9)
  ret void
}
define void @narrow(ptr noundef %p) minsize {
  %field = getelementptr i8, ptr %p, i64 4
  %v = load i32, ptr %field
  %w = add i32 %v, 7
  call void @extends(i32 %w, i32 %v)
  call void @use(i32 %w, i32 0)
  call void @use(i32 %w, i32 1)
  call void @use(i32 %w, i32 2)
  call void @use(i32 %w, i32 3)
  call void @use(i32 %w, i32 4)
  call void @use(i32 %w, i32 5)
  call void @use(i32 %w, i32 6)
  call void @use(i32 %w, i32 7)
  call void @use(i32 %w, i32 8)
  call void @use(i32 %w, i32 9)
  ret void
}
define void @fast(ptr noundef %p) optsize {
  %field = getelementptr i8, ptr %p, i64 4
  %v = load i32, ptr %field
  %w = add i32 %v, 7
  call void @log(i32 %w, i32 %v)
  call void @use(i32 %w, i32 0)
  call void @use(i32 %w, i32 1)
  call void @use(i32 %w, i32 2)
  call void @use(i32 %w, i32 3)
  call void @use(i32 %w, i32 4)
  call void @use(i32 %w, i32 5)
  call void @use(i32 %w, i32 6)
  call void @use(i32 %w, i32 7)
  call void @use(i32 %w, i32 8)
  call void @use(i32 %w, i32 9)
  ret void
}

!0 = !{i32 0, i32 100}
