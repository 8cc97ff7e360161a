; A loop must be narrowed as often whether or not its function has live callers.
@ring = constant { ptr, i32 } { ptr @ring, i32 1 }, align 8
define ptr @walk() {
entry:
  br label %loop
loop:
  %at = phi ptr [ @ring, %entry ], [ %next, %loop ]
  %low = load i32, ptr %at, align 4
  %next = load ptr, ptr %at, align 8
  br i1 true, label %loop, label %exit
exit:
  %again = call ptr @walk()
  ret ptr %at
}
