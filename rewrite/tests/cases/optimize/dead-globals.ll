; Nothing calls the second column of the table, so its functions are emptied, and what only they used goes.
; What assembly names, what has a section and what shares a comdat with a visible symbol all stay.
; lacks: @expensive
; lacks: @message
; in @close has: llvm.trap
; has: @named =
; has: @listed =
; has: @companion =
; beyond-lto: @expensive
module asm ".quad named"
$group = comdat any

declare void @expensive(ptr)
declare void @work(i32)

@message = private constant [3 x i8] c"hi\00"
@named = internal global i8 0
@listed = internal global i8 0, section "list"
@group = weak_odr global i8 0, comdat
@companion = internal global i8 0, comdat($group)
@table = internal constant [4 x [2 x ptr]] [[2 x ptr] [ptr @a, ptr @close], [2 x ptr] [ptr @b, ptr @close], [2 x ptr] [ptr @c, ptr @close], [2 x ptr] [ptr @d, ptr @close]]

define internal void @a() {
  call void @work(i32 1)
  ret void
}
define internal void @b() {
  call void @work(i32 2)
  ret void
}
define internal void @c() {
  call void @work(i32 3)
  ret void
}
define internal void @d() {
  call void @work(i32 4)
  ret void
}
define internal void @close() {
  call void @expensive(ptr @message)
  call void @expensive(ptr null)
  ret void
}

define void @main(i64 %i) {
  %slot = getelementptr inbounds [2 x ptr], ptr @table, i64 %i
  %open = load ptr, ptr %slot
  call void %open()
  ret void
}
