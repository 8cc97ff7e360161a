; The handlers lie in memory. An invoke with two targets becomes two, and both still feed the phis.
; in @main lacks: %handler(
; in @main has: invoke i32 @twice(
; in @main has: invoke i32 @thrice(
; in @main has: icmp eq ptr %handler, @
; in @small has: call*%handler(
; beyond-lto: invoke i32 %handler(
declare i32 @__gxx_personality_v0(...)
declare i32 @work(i32)

@handlers = internal global [2 x ptr] [ptr @twice, ptr @thrice]

define internal i32 @twice(i32 %x) noinline {
  %y = mul i32 %x, 2
  %r = call i32 @work(i32 %y)
  ret i32 %r
}
define internal i32 @thrice(i32 %x) noinline {
  %y = mul i32 %x, 3
  %r = call i32 @work(i32 %y)
  ret i32 %r
}

define i32 @main(i64 %i, i32 %x, i1 %c) personality ptr @__gxx_personality_v0 {
entry:
  %slot = getelementptr inbounds ptr, ptr @handlers, i64 %i
  %handler = load ptr, ptr %slot
  br i1 %c, label %call, label %other
call:
  %r = invoke i32 %handler(i32 %x) to label %done unwind label %pad
other:
  %s = invoke i32 @work(i32 0) to label %done unwind label %pad
done:
  %result = phi i32 [ %r, %call ], [ %s, %other ]
  ret i32 %result
pad:
  %code = phi i32 [ %x, %call ], [ 0, %other ]
  %exception = landingpad { ptr, i32 } catch ptr null
  ret i32 %code
}

define i32 @small(i64 %i, i32 %x) optsize {
  %slot = getelementptr inbounds ptr, ptr @handlers, i64 %i
  %handler = load ptr, ptr %slot
  %r = call i32 %handler(i32 %x)
  ret i32 %r
}
