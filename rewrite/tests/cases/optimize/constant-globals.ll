; The table's address is stored and passed on, but nothing writes through it. An atomic load may write.
; has: @table = internal constant
; has: @written = internal global
; has: @flag = internal global
; beyond-lto: global [4 x i32] [i32 3
@table = internal global [4 x i32] [i32 3, i32 1, i32 4, i32 1]
@written = internal global [4 x i32] [i32 2, i32 7, i32 1, i32 8]
@flag = internal global [2 x i128] [i128 1, i128 2]
@current = internal global ptr @written

define void @choose(i1 %c, i64 %i) {
  %p = select i1 %c, ptr @table, ptr @written
  store ptr %p, ptr @current
  %slot = getelementptr inbounds i32, ptr @written, i64 %i
  store i32 0, ptr %slot
  ret void
}

define i32 @get(i64 %i) {
  %p = load ptr, ptr @current
  %slot = getelementptr inbounds i32, ptr %p, i64 %i
  %v = load i32, ptr %slot
  ret i32 %v
}

define i128 @poll(i64 %i) {
  %slot = getelementptr inbounds i128, ptr @flag, i64 %i
  %v = load atomic i128, ptr %slot seq_cst, align 16
  ret i128 %v
}
