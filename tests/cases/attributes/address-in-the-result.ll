; must-not: @same arg0 captures(ret: address, provenance)
; must: @same arg0 captures(address)
; must-not: @number arg0 captures(address, ret: address, provenance)
; must-not: @asks arg0 captures(ret: address, provenance)
; must: @tested arg0 captures(address_is_null)
; why: A result that is made from a pointer's bits is not that pointer returned, even if the function writes nothing.
@object = global i8 0
declare i32 @inspect(ptr) nounwind willreturn memory(read)
declare ptr @name(ptr captures(address_is_null) readonly)
declare void @keep(ptr)
define i1 @same(ptr %p) {
  %same = icmp eq ptr %p, @object
  ret i1 %same
}
define i64 @number(ptr %p) {
  %bits = ptrtoint ptr %p to i64
  ret i64 %bits
}
define i32 @asks(ptr %p) {
  %answer = call i32 @inspect(ptr %p)
  ret i32 %answer
}
define void @tested(ptr %p) {
  %other = call ptr @name(ptr %p)
  call void @keep(ptr %other)
  ret void
}
