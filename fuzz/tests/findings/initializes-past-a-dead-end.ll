; A path that ends in a call that never returns asks no more than one that loops for ever.
define void @fill(ptr %out, i1 %fails) {
  br i1 %fails, label %stuck, label %write
stuck:
  call void @spin()
  br label %stuck
write:
  store i64 1, ptr %out, align 1
  ret void
}
define void @spin() {
  br label %again
again:
  br label %again
}
