; must-not: @aligned_word ret range(i64 0, 2)
; why: The copy may be aligned where its original is not, and the load then takes half of each of two stored words.
@words = internal global [5 x i64] zeroinitializer, align 8
define internal i64 @aligned_word(ptr byval([32 x i8]) align 4 %p) {
  %address = ptrtoaddr ptr %p to i64
  %low = and i64 %address, 7
  %aligned = icmp eq i64 %low, 0
  br i1 %aligned, label %fast, label %slow
fast:
  %word = load i64, ptr %p, align 8
  ret i64 %word
slow:
  ret i64 0
}
define i64 @run() {
  store i64 1, ptr getelementptr inbounds (i8, ptr @words, i64 8), align 8
  %word = call i64 @aligned_word(ptr byval([32 x i8]) align 4 getelementptr inbounds (i8, ptr @words, i64 4))
  ret i64 %word
}
