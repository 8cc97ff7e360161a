; source: LangRef
; must-not: @wide ret noundef
; must-not: @through ret noundef
; must-not: @empty ret noundef
; why: A range attribute makes poison of the values outside it, whatever its width, and of all values if it is empty.
define range(i128 1, 36893488147419103232) i128 @wide(i128 noundef %x) {
  ret i128 %x
}
define internal i128 @through(i128 range(i128 1, 5) %x) {
  ret i128 %x
}
define void @caller(i128 noundef %x) {
  call i128 @through(i128 %x)
  ret void
}
define range(i8 0, 0) i8 @empty() {
  ret i8 1
}
