; Only @first_vector may read address 0, and the address sanitizer must not see the load in @unchecked.
; in @first_vector has: load i32
; in @reset lacks: unreachable
; in @unchecked has: load i32
define internal i32 @first_vector(ptr %p) null_pointer_is_valid noinline optsize {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @reset() {
  %v = call i32 @first_vector(ptr null)
  ret i32 %v
}
define i32 @any(i32 %n) {
  %a = alloca i32
  store i32 %n, ptr %a
  %v = call i32 @first_vector(ptr %a)
  ret i32 %v
}
define internal i32 @unchecked(ptr %p) noinline optsize {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @checked(ptr %p) sanitize_address {
  %v = call i32 @unchecked(ptr %p)
  ret i32 %v
}
