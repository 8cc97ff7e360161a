; Nothing reads the second field. The string is read by a library function, and the third field by a copy.
; in @record lacks: store i32 %time
; in @record has: store i32 %value
; in @record has: store i8
; in @record has: store i32 %copied
; lacks: initializes((0, 8))
; beyond-lto: store i32 %time
declare i32 @atoi(ptr)

@entries = internal global [8 x [3 x i32]] zeroinitializer
@text = internal global [4 x i8] zeroinitializer

define internal void @record(ptr initializes((0, 8)) %entry, i32 %value, i32 %time, i32 %copied) noinline {
  store i32 %value, ptr %entry
  %second = getelementptr inbounds i8, ptr %entry, i64 4
  store i32 %time, ptr %second
  %third = getelementptr inbounds i8, ptr %entry, i64 8
  store i32 %copied, ptr %third
  %digit = trunc i32 %value to i8
  store i8 %digit, ptr @text
  ret void
}

define i32 @main(i64 %i, i64 %j, i32 %value, i32 %time, i32 %copied, ptr %out) {
  %to = getelementptr inbounds [3 x i32], ptr @entries, i64 %i
  call void @record(ptr %to, i32 %value, i32 %time, i32 %copied)
  %from = getelementptr inbounds [3 x i32], ptr @entries, i64 %j
  %third = getelementptr inbounds i8, ptr %from, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %third, i64 4, i1 false)
  %v = load i32, ptr %from
  %n = call i32 @atoi(ptr @text)
  %r = add i32 %v, %n
  ret i32 %r
}
