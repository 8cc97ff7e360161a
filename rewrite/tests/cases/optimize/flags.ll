; A guard keeps the sum from wrapping. Without `noundef`, two uses of a value may differ.
; in @guarded has: %next = add nuw i32
; in @guarded has: %slot = getelementptr inbounds
; in @guarded has: %far = getelementptr i8
; in @undefined has: %rest = sub i32
; beyond-lto: %next = add i32
@table = global [8 x i8] zeroinitializer

define i32 @guarded(i32 noundef %x, i32 noundef %limit, i64 noundef %at) {
  %below = icmp ult i32 %x, %limit
  br i1 %below, label %then, label %else
then:
  %next = add i32 %x, 1
  %low = and i64 %at, 7
  %slot = getelementptr i8, ptr @table, i64 %low
  %far = getelementptr i8, ptr @table, i64 %at
  store volatile ptr %slot, ptr %far
  ret i32 %next
else:
  ret i32 0
}

define i32 @undefined(i32 %x) {
  %half = lshr i32 %x, 1
  %rest = sub i32 %x, %half
  ret i32 %rest
}
