; A small program that dispatches through a table of functions. Try: attrium analyze examples/shapes.ll

@areas = internal constant [2 x ptr] [ptr @square, ptr @rectangle]

define internal i32 @square(ptr %sides) {
  %side = load i8, ptr %sides
  %wide = zext i8 %side to i32
  %area = mul i32 %wide, %wide
  ret i32 %area
}

define internal i32 @rectangle(ptr %sides) {
  %second = getelementptr inbounds i8, ptr %sides, i64 1
  %width = load i8, ptr %sides
  %height = load i8, ptr %second
  %w = zext i8 %width to i32
  %h = zext i8 %height to i32
  %area = mul i32 %w, %h
  ret i32 %area
}

define i32 @area(i1 %oblong, ptr %sides) {
entry:
  %kind = zext i1 %oblong to i64
  %slot = getelementptr inbounds [2 x ptr], ptr @areas, i64 0, i64 %kind
  %formula = load ptr, ptr %slot
  %area = call i32 %formula(ptr %sides)
  %overflowed = icmp slt i32 %area, 0
  br i1 %overflowed, label %fail, label %done
fail:
  call void @report_overflow()
  unreachable
done:
  ret i32 %area
}

declare void @report_overflow()
