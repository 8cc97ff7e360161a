; must: @found ret noundef
; must: @found_by_flag ret noundef
; must-not: @not_found ret noundef
; must-not: @flag_says_nothing ret noundef
; must: @zero ret noundef
; must-not: @not_zero ret noundef
; why: A branch on the condition of a select tells which operand it took. A value that equals a constant has no undefined bits.
define i32 @found(i1 %hit) {
  %result = select i1 %hit, i32 1, i32 undef
  br i1 %hit, label %yes, label %no
yes:
  ret i32 %result
no:
  ret i32 0
}
define i32 @not_found(i1 %hit) {
  %result = select i1 %hit, i32 1, i32 undef
  br i1 %hit, label %yes, label %no
yes:
  ret i32 0
no:
  ret i32 %result
}
define i32 @found_by_flag(i1 %hit) {
  %result = select i1 %hit, i32 1, i32 undef
  %flag = select i1 %hit, i32 5, i32 0
  %goes_on = icmp eq i32 %flag, 0
  br i1 %goes_on, label %no, label %yes
yes:
  ret i32 %result
no:
  ret i32 0
}
define i32 @flag_says_nothing(i1 %hit, i32 %other) {
  %result = select i1 %hit, i32 1, i32 undef
  %flag = select i1 %hit, i32 5, i32 %other
  %goes_on = icmp eq i32 %flag, 0
  br i1 %goes_on, label %no, label %yes
yes:
  ret i32 %result
no:
  ret i32 0
}
define i32 @zero(i32 %status) {
  %failed = icmp ne i32 %status, 0
  br i1 %failed, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 %status
}
define i32 @not_zero(i32 %status) {
  %failed = icmp ne i32 %status, 0
  br i1 %failed, label %yes, label %no
yes:
  ret i32 %status
no:
  ret i32 0
}
