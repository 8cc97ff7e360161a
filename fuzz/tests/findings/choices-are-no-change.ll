; None of this may count against `optimize`: addresses are a matter of chance, and a choice among calls captures nothing.
declare ptr @malloc(i64)
declare void @fn_first(i32)
declare void @fn_second(i32)
define i32 @order(i32 %a, i32 %b) {
  %slot = alloca i64, align 16
  %block = call ptr @malloc(i64 32)
  %below = icmp ult ptr %block, %slot
  %chosen = select i1 %below, i32 %a, i32 %b
  ret i32 %chosen
}
define void @both() {
  call void @dispatch(ptr @fn_first)
  call void @dispatch(ptr @fn_second)
  ret void
}
define internal void @dispatch(ptr %fn) {
  call void %fn(i32 1)
  ret void
}
