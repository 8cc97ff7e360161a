; must: @least fn memory(none)
; must: @least_of fn memory(argmem: read)
; must-not: @least_of fn memory(none)
; must-not: @least_or_limit fn memory(argmem: read)
; must-not: @follows fn memory(argmem: read)
; why: A load through a call's result reads only the call's arguments, if the callee returns nothing else.
@limit = global i64 0

define ptr @min(ptr %a, ptr %b) {
  %x = load i64, ptr %a
  %y = load i64, ptr %b
  %less = icmp ult i64 %x, %y
  %least = select i1 %less, ptr %a, ptr %b
  ret ptr %least
}
define i64 @least(i64 %x, i64 %y) {
  %a = alloca i64
  %b = alloca i64
  store i64 %x, ptr %a
  store i64 %y, ptr %b
  %least = call ptr @min(ptr %a, ptr %b)
  %value = load i64, ptr %least
  ret i64 %value
}
define ptr @either(ptr %a, ptr %b, i1 %first) {
  %one = select i1 %first, ptr %a, ptr %b
  ret ptr %one
}
define i64 @least_of(ptr %a, ptr %b, i1 %first) {
  %one = call ptr @either(ptr %a, ptr %b, i1 %first)
  %value = load i64, ptr %one
  ret i64 %value
}
define ptr @or_limit(ptr %a, i1 %first) {
  %one = call ptr @either(ptr %a, ptr @limit, i1 %first)
  ret ptr %one
}
define i64 @least_or_limit(ptr %a, i1 %first) {
  %one = call ptr @or_limit(ptr %a, i1 %first)
  %value = load i64, ptr %one
  ret i64 %value
}
define ptr @next(ptr %node) {
  %next = load ptr, ptr %node
  ret ptr %next
}
define i64 @follows(ptr %node) {
  %next = call ptr @next(ptr %node)
  %value = load i64, ptr %next
  ret i64 %value
}
