; What every call passes is large enough for the first store, and not for the second. The same goes for the indices.
; in @fill has: store i32 1, ptr %p*!nosanitize
; in @fill lacks: store i32 2, ptr %next*!nosanitize
; in @lookup has: %inside = load*!nosanitize
; in @lookup lacks: %outside = load*!nosanitize
; in @ended lacks: !nosanitize
; in @walk lacks: !nosanitize
; in @fresh has: store i64 1, ptr %p*!nosanitize
; in @fresh lacks: store i64 2, ptr %p*!nosanitize
; lacks: volatile
@small = global i32 0
@table = global [16 x i8] zeroinitializer
declare void @use(ptr)
declare ptr @malloc(i64)

define internal void @fill(ptr %p) noinline sanitize_address {
  store i32 1, ptr %p
  %next = getelementptr inbounds i32, ptr %p, i64 1
  store i32 2, ptr %next
  ret void
}
define internal void @ended(ptr %p) noinline sanitize_address {
  store i32 1, ptr %p
  ret void
}
define internal void @walk(ptr %p, i1 %more) noinline sanitize_address {
  store i8 1, ptr %p
  br i1 %more, label %again, label %end
again:
  %next = getelementptr i8, ptr %p, i64 1
  call void @walk(ptr %next, i1 %more)
  br label %end
end:
  ret void
}
define i8 @lookup(i64 %i) sanitize_address {
  %low = and i64 %i, 15
  %p = getelementptr inbounds [16 x i8], ptr @table, i64 0, i64 %low
  %inside = load i8, ptr %p
  %high = and i64 %i, 16
  %q = getelementptr inbounds [16 x i8], ptr @table, i64 0, i64 %high
  %outside = load i8, ptr %q
  %sum = add i8 %inside, %outside
  ret i8 %sum
}
define void @fresh() sanitize_address {
  %p = call ptr @malloc(i64 8)
  store i64 1, ptr %p, align 8
  call void @use(ptr %p)
  store i64 2, ptr %p, align 8
  ret void
}
define void @main(i1 %more) sanitize_address {
  %pair = alloca [2 x i32]
  call void @llvm.lifetime.start.p0(ptr %pair)
  call void @fill(ptr %pair)
  call void @fill(ptr @small)
  call void @walk(ptr @table, i1 %more)
  call void @use(ptr %pair)
  call void @llvm.lifetime.end.p0(ptr %pair)
  call void @ended(ptr %pair)
  ret void
}
