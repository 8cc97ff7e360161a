; What the checks call. Every instrumented module has a copy, and they share one at run time.
;
; A region is a running function or call that has promised something. Each thread has a list of
; them, on its stack. A jump can leave regions behind, so one counts only while it is above the
; stack pointer and its seal is whole. A promise is the message to print, or null.

%attrium.region = type {
  ptr, ; 0: the enclosing region
  i64, ; 1: the seal
  ptr, ; 2: the function that it is in
  ptr, ; 3: the promise not to unwind, on a call
  ptr, ; 4: the innermost promise not to free
  i64, ; 5: the time of that promise
  ptr, ; 6: the innermost promise not to write
  ptr, ; 7: where the stack ended at that promise
  ptr  ; 8: the innermost promise to write through arguments only
}

@__attrium_top = linkonce_odr thread_local global ptr null
@__attrium_clock = linkonce_odr thread_local global i64 0
; Recent heap blocks, each with the time of its allocation.
@__attrium_blocks = linkonce_odr thread_local global [256 x { ptr, i64 }] zeroinitializer
; The last time that a block may have been allocated and not be listed; and the time before that.
@__attrium_unseen = linkonce_odr thread_local global i64 0
@__attrium_unseen_before = linkonce_odr thread_local global i64 0
@__attrium_expected = linkonce_odr thread_local global ptr null
; For each argument position: the function being called, and a promise not to write through it.
@__attrium_lent = linkonce_odr thread_local global [8 x { ptr, ptr }] zeroinitializer
@__attrium_format = private unnamed_addr constant [26 x i8] c"attrium: violation in %s\0A\00"

declare i32 @dprintf(i32, ptr, ...)
declare void @abort()
declare ptr @llvm.stacksave.p0()

define linkonce_odr void @__attrium_fail(ptr %message) cold noinline noreturn {
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @__attrium_format, ptr %message)
  call void @abort()
  unreachable
}

define linkonce_odr void @__attrium_check(i1 %holds, ptr %message) {
  br i1 %holds, label %done, label %broken
broken:
  call void @__attrium_fail(ptr %message)
  unreachable
done:
  ret void
}

; Checks that a pointer is one of the `count` in a table.
define linkonce_odr void @__attrium_check_listed(ptr %pointer, ptr %table, i64 %count, ptr %message) {
entry:
  br label %next
next:
  %index = phi i64 [ 0, %entry ], [ %following, %compare ]
  %has_more = icmp ult i64 %index, %count
  br i1 %has_more, label %compare, label %broken
compare:
  %place = getelementptr ptr, ptr %table, i64 %index
  %listed = load ptr, ptr %place
  %following = add i64 %index, 1
  %same = icmp eq ptr %listed, %pointer
  br i1 %same, label %done, label %next
broken:
  call void @__attrium_fail(ptr %message)
  unreachable
done:
  ret void
}

define linkonce_odr i64 @__attrium_seal(ptr %region, ptr %outer) {
  %own = ptrtoint ptr %region to i64
  %other = ptrtoint ptr %outer to i64
  %mixed = mul i64 %own, 7046029254386353131
  %seal = xor i64 %mixed, %other
  ret i64 %seal
}

; The region if it is still running, or null.
define linkonce_odr ptr @__attrium_running(ptr %region, ptr %stack) {
  %above = icmp uge ptr %region, %stack
  br i1 %above, label %inspect, label %gone
inspect:
  %outer = load ptr, ptr %region
  %field = getelementptr %attrium.region, ptr %region, i32 0, i32 1
  %found = load i64, ptr %field
  %seal = call i64 @__attrium_seal(ptr %region, ptr %outer)
  %whole = icmp eq i64 %found, %seal
  %result = select i1 %whole, ptr %region, ptr null
  ret ptr %result
gone:
  ret ptr null
}

define linkonce_odr ptr @__attrium_current() {
  %top = load ptr, ptr @__attrium_top
  ret ptr %top
}

define linkonce_odr void @__attrium_restore(ptr %top) {
  store ptr %top, ptr @__attrium_top
  ret void
}

@__attrium_no_region = private constant %attrium.region zeroinitializer

; The innermost region, or one with no promises.
define linkonce_odr ptr @__attrium_innermost(ptr %stack) {
  %top = load ptr, ptr @__attrium_top
  %running = call ptr @__attrium_running(ptr %top, ptr %stack)
  %none = icmp eq ptr %running, null
  %region = select i1 %none, ptr @__attrium_no_region, ptr %running
  ret ptr %region
}

define linkonce_odr void @__attrium_enter(ptr %region, ptr %owner, ptr %stack, ptr %nounwind, ptr %nofree, ptr %readonly, ptr %argmem) {
  %enclosing = call ptr @__attrium_innermost(ptr %stack)
  %inherited = load %attrium.region, ptr %enclosing
  %none = icmp eq ptr %enclosing, @__attrium_no_region
  %outer = select i1 %none, ptr null, ptr %enclosing
  %seal = call i64 @__attrium_seal(ptr %region, ptr %outer)
  %r0 = insertvalue %attrium.region %inherited, ptr %outer, 0
  %r1 = insertvalue %attrium.region %r0, i64 %seal, 1
  %r2 = insertvalue %attrium.region %r1, ptr %owner, 2
  %r3 = insertvalue %attrium.region %r2, ptr %nounwind, 3

  %before = load i64, ptr @__attrium_clock
  %now = add i64 %before, 1
  store i64 %now, ptr @__attrium_clock
  %r4 = insertvalue %attrium.region %r3, ptr %nofree, 4
  %r5 = insertvalue %attrium.region %r4, i64 %now, 5
  %may_free = icmp eq ptr %nofree, null
  %freeing = select i1 %may_free, %attrium.region %r3, %attrium.region %r5

  %r6 = insertvalue %attrium.region %freeing, ptr %readonly, 6
  %r7 = insertvalue %attrium.region %r6, ptr %stack, 7
  %may_write = icmp eq ptr %readonly, null
  %writing = select i1 %may_write, %attrium.region %freeing, %attrium.region %r7

  %r8 = insertvalue %attrium.region %writing, ptr %argmem, 8
  %anywhere = icmp eq ptr %argmem, null
  %whole = select i1 %anywhere, %attrium.region %writing, %attrium.region %r8
  store %attrium.region %whole, ptr %region
  store ptr %region, ptr @__attrium_top
  ret void
}

; A region whose seal is broken cannot be taken for a running one.
define linkonce_odr void @__attrium_leave(ptr %region, ptr %top) {
  %field = getelementptr %attrium.region, ptr %region, i32 0, i32 1
  store volatile i64 0, ptr %field
  store ptr %top, ptr @__attrium_top
  ret void
}

; The innermost running region of a function, or null.
define linkonce_odr ptr @__attrium_find(ptr %owner, ptr %stack) noinline {
entry:
  %top = load ptr, ptr @__attrium_top
  br label %next
next:
  %candidate = phi ptr [ %top, %entry ], [ %outer, %compare ]
  %region = call ptr @__attrium_running(ptr %candidate, ptr %stack)
  %end = icmp eq ptr %region, null
  br i1 %end, label %done, label %compare
compare:
  %outer = load ptr, ptr %region
  %field = getelementptr %attrium.region, ptr %region, i32 0, i32 2
  %found = load ptr, ptr %field
  %same = icmp eq ptr %found, %owner
  br i1 %same, label %done, label %next
done:
  ret ptr %region
}

; The flag saves a search. It stays set after a jump out of the function, so it proves nothing.
define linkonce_odr void @__attrium_norecurse(ptr %flag, ptr %owner, ptr %stack, ptr %message) {
  %entered = load i1, ptr %flag
  store i1 true, ptr %flag
  br i1 %entered, label %search, label %done
search:
  %region = call ptr @__attrium_find(ptr %owner, ptr %stack)
  %first = icmp eq ptr %region, null
  call void @__attrium_check(i1 %first, ptr %message)
  br label %done
done:
  ret void
}

; The personality of a function with regions. It sees the search for a handler pass, before any
; frame is gone. Forced unwinding, which ends a thread, has no search and is no violation.
define linkonce_odr i32 @__attrium_unwind(i32 %version, i32 %actions, i64 %class, ptr %exception, ptr %context, ptr %original, ptr %owner, ptr %nounwind) {
entry:
  %phase = and i32 %actions, 1
  %searching = icmp ne i32 %phase, 0
  br i1 %searching, label %search, label %clean_up
search:
  %stack = call ptr @llvm.stacksave.p0()
  %found = call ptr @__attrium_find(ptr %owner, ptr %stack)
  %none = icmp eq ptr %found, null
  %region = select i1 %none, ptr @__attrium_no_region, ptr %found
  %field = getelementptr %attrium.region, ptr %region, i32 0, i32 3
  %call = load ptr, ptr %field
  %call_may_unwind = icmp eq ptr %call, null
  call void @__attrium_check(i1 %call_may_unwind, ptr %call)
  br label %delegate
clean_up:
  store ptr null, ptr @__attrium_top
  br label %delegate
delegate:
  %has_handlers = icmp ne ptr %original, null
  br i1 %has_handlers, label %ask, label %judge
ask:
  %answer = call i32 %original(i32 %version, i32 %actions, i64 %class, ptr %exception, ptr %context)
  br label %judge
judge:
  ; 8 is _URC_CONTINUE_UNWIND.
  %reason = phi i32 [ 8, %delegate ], [ %answer, %ask ]
  %continues = icmp eq i32 %reason, 8
  %passes = and i1 %searching, %continues
  call void @__attrium_forbid(i1 %passes, ptr %nounwind)
  ret i32 %reason
}

define linkonce_odr void @__attrium_forbid(i1 %happens, ptr %promise) {
  %promised = icmp ne ptr %promise, null
  %broken = and i1 %happens, %promised
  %holds = xor i1 %broken, true
  call void @__attrium_check(i1 %holds, ptr %promise)
  ret void
}

; A write is harmless if it goes to a frame that is newer than the promise.
define linkonce_odr void @__attrium_write(i1 %happens, ptr %address) {
  %stack = call ptr @llvm.stacksave.p0()
  %region = call ptr @__attrium_innermost(ptr %stack)
  %field = getelementptr %attrium.region, ptr %region, i32 0, i32 6
  %promise = load ptr, ptr %field
  %end_field = getelementptr %attrium.region, ptr %region, i32 0, i32 7
  %end = load ptr, ptr %end_field
  %red_zone = getelementptr i8, ptr %stack, i32 -512
  %below = icmp ult ptr %address, %red_zone
  %above = icmp uge ptr %address, %end
  %outside = or i1 %below, %above
  %visible = select i1 %happens, i1 %outside, i1 false
  call void @__attrium_forbid(i1 %visible, ptr %promise)
  ret void
}

define linkonce_odr void @__attrium_write_global(i1 %happens) {
  %stack = call ptr @llvm.stacksave.p0()
  %region = call ptr @__attrium_innermost(ptr %stack)
  %field = getelementptr %attrium.region, ptr %region, i32 0, i32 8
  %promise = load ptr, ptr %field
  call void @__attrium_forbid(i1 %happens, ptr %promise)
  ret void
}

define linkonce_odr void @__attrium_lend(ptr %callee, i32 %position, ptr %promise) {
  %slot = getelementptr { ptr, ptr }, ptr @__attrium_lent, i32 %position
  %half = insertvalue { ptr, ptr } poison, ptr %callee, 0
  %loan = insertvalue { ptr, ptr } %half, ptr %promise, 1
  store { ptr, ptr } %loan, ptr %slot
  ret void
}

define linkonce_odr ptr @__attrium_borrow(ptr %self, i32 %position) {
  %slot = getelementptr { ptr, ptr }, ptr @__attrium_lent, i32 %position
  %loan = load { ptr, ptr }, ptr %slot
  store ptr null, ptr %slot
  %callee = extractvalue { ptr, ptr } %loan, 0
  %promise = extractvalue { ptr, ptr } %loan, 1
  %mine = icmp eq ptr %callee, %self
  %result = select i1 %mine, ptr %promise, ptr null
  ret ptr %result
}

define linkonce_odr ptr @__attrium_slot(ptr %block) {
  %address = ptrtoint ptr %block to i64
  %mixed = mul i64 %address, 7046029254386353131
  %index = lshr i64 %mixed, 56
  %slot = getelementptr { ptr, i64 }, ptr @__attrium_blocks, i64 %index
  ret ptr %slot
}

define linkonce_odr void @__attrium_allocated(ptr %block) {
  %slot = call ptr @__attrium_slot(ptr %block)
  %field = getelementptr { ptr, i64 }, ptr %slot, i32 0, i32 1
  %evicted = load i64, ptr %field
  %unseen = load i64, ptr @__attrium_unseen
  %later = icmp ugt i64 %evicted, %unseen
  %latest = select i1 %later, i64 %evicted, i64 %unseen
  store i64 %latest, ptr @__attrium_unseen
  %now = load i64, ptr @__attrium_clock
  store ptr %block, ptr %slot
  store i64 %now, ptr %field
  ret void
}

; Code with no checks is about to run, unless the callee says otherwise on arrival.
define linkonce_odr void @__attrium_depart(ptr %callee) {
  %unseen = load i64, ptr @__attrium_unseen
  store i64 %unseen, ptr @__attrium_unseen_before
  %now = load i64, ptr @__attrium_clock
  store i64 %now, ptr @__attrium_unseen
  store ptr %callee, ptr @__attrium_expected
  ret void
}

define linkonce_odr void @__attrium_arrive(ptr %self) {
  %expected = load ptr, ptr @__attrium_expected
  store ptr null, ptr @__attrium_expected
  %direct = icmp eq ptr %expected, %self
  %source = select i1 %direct, ptr @__attrium_unseen_before, ptr @__attrium_unseen
  %unseen = load i64, ptr %source
  store i64 %unseen, ptr @__attrium_unseen
  ret void
}

; A function that promises not to free may still free what was allocated since it began.
define linkonce_odr void @__attrium_release(ptr %block) {
  %stack = call ptr @llvm.stacksave.p0()
  %region = call ptr @__attrium_innermost(ptr %stack)
  %field = getelementptr %attrium.region, ptr %region, i32 0, i32 4
  %promise = load ptr, ptr %field
  %since_field = getelementptr %attrium.region, ptr %region, i32 0, i32 5
  %since = load i64, ptr %since_field
  %slot = call ptr @__attrium_slot(ptr %block)
  %listed = load ptr, ptr %slot
  %time_field = getelementptr { ptr, i64 }, ptr %slot, i32 0, i32 1
  %time = load i64, ptr %time_field
  %unseen = load i64, ptr @__attrium_unseen
  %is_listed = icmp eq ptr %listed, %block
  %born = select i1 %is_listed, i64 %time, i64 0
  %remaining = select i1 %is_listed, i64 0, i64 %time
  store i64 %remaining, ptr %time_field
  %not_new = icmp ult i64 %born, %since
  %all_seen = icmp ult i64 %unseen, %since
  %old = and i1 %not_new, %all_seen
  %real = icmp ne ptr %block, null
  %frees = and i1 %old, %real
  call void @__attrium_forbid(i1 %frees, ptr %promise)
  ret void
}
