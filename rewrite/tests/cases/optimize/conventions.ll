; Only @often may change: the others unwind, have unknown callers, recurse, or do not ask for the least code.
; has: define internal preserve_mostcc void @often(
; in @main has: call preserve_mostcc void @often(
; lacks: preserve_mostcc void @throws(
; lacks: preserve_mostcc void @shown(
; lacks: preserve_mostcc void @taken(
; lacks: preserve_mostcc void @recurs(
; lacks: preserve_mostcc void @fast(
; lacks: preserve_mostcc void @seldom(
; beyond-lto: fastcc void @often(
target triple = "x86_64-unknown-linux-gnu"

@port = global i32 0
@hook = global ptr @taken
declare void @unknown(i32)

define internal void @often(i32 %x) noinline minsize {
  store volatile i32 %x, ptr @port
  ret void
}
define internal void @seldom(i32 %x) noinline minsize {
  store volatile i32 1, ptr @port
  ret void
}
define internal void @throws(i32 %x) noinline minsize {
  call void @unknown(i32 %x)
  store volatile i32 2, ptr @port
  ret void
}
define void @shown(i32 %x) noinline minsize {
  store volatile i32 3, ptr @port
  ret void
}
define internal void @taken(i32 %x) noinline minsize {
  store volatile i32 4, ptr @port
  ret void
}
define internal void @recurs(i32 %x) noinline minsize {
  %more = load volatile i1, ptr @port
  br i1 %more, label %again, label %end
again:
  call void @recurs(i32 %x)
  store volatile i32 %x, ptr @port
  br label %end
end:
  ret void
}
define internal void @fast(i32 %x) noinline optsize {
  store volatile i32 5, ptr @port
  ret void
}

define void @main(i32 %x) {
  call void @seldom(i32 %x)
  call void @often(i32 %x)
  call void @throws(i32 %x)
  call void @shown(i32 %x)
  call void @taken(i32 %x)
  call void @recurs(i32 %x)
  call void @fast(i32 %x)
  call void @often(i32 %x)
  call void @throws(i32 %x)
  call void @shown(i32 %x)
  call void @taken(i32 %x)
  call void @recurs(i32 %x)
  call void @fast(i32 %x)
  call void @often(i32 %x)
  call void @throws(i32 %x)
  call void @shown(i32 %x)
  call void @taken(i32 %x)
  call void @recurs(i32 %x)
  call void @fast(i32 %x)
  call void @often(i32 %x)
  call void @throws(i32 %x)
  call void @shown(i32 %x)
  call void @taken(i32 %x)
  call void @recurs(i32 %x)
  call void @fast(i32 %x)
  store volatile i32 0, ptr @port
  ret void
}
