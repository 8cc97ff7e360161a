//! What is known of payloads. A comment `; NAME: facts` says what holds of that payload after the line's instruction.

use attrium_attributes::payload::{Field, Fields, Point};
use attrium_ir::{EntityRef, InstId};

/// Short names for the intrinsics, with their types.
const INTRINSICS: [(&str, &str, &str); 6] = [
    (
        "ptr @create(",
        "ptr @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload.p0(",
        "i64, i32, i32, i32, i32, i32, i32, i32, i32",
    ),
    ("ptr @copy(", "ptr @llvm.genx.GenISA.LSC2DBlockCopyAddrPayload.p0(", "ptr"),
    ("void @set(", "void @llvm.genx.GenISA.LSC2DBlockSetAddrPayloadField.p0.i32(", "ptr, i32, i32, i1"),
    ("void @fetch(", "void @__builtin_IB_subgroup_block_read_ap_prefetch_u32_m2k16v1(", "ptr, i32, i32"),
    (
        "<8 x i32> @make(",
        "<8 x i32> @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload(",
        "i64, i32, i32, i32, i32, i32, i32, i32, i32",
    ),
    ("<8 x i32> @move(", "<8 x i32> @llvm.genx.GenISA.LSC2DBlockSetBlockXY(", "<8 x i32>, i32, i1, i1"),
];

/// What is said of X and Y.
fn describe(point: &Point) -> String {
    let coordinates = |fields: Fields| -> String {
        fields.iter().filter(|field| matches!(field, Field::X | Field::Y)).map(Field::name).collect()
    };
    let mut words = vec![format!("live={}", coordinates(point.live))];
    let constants = point.constants.iter().filter(|constant| matches!(constant.0, Field::X | Field::Y));
    words.extend(constants.map(|(field, value)| format!("{}={value}", field.name())));
    words.extend(point.invariant.map(|(_, fields)| format!("invariant={}", coordinates(fields))));
    words.extend(point.is_dead_update.then(|| "dead".into()));
    words.extend((!point.aliases.is_empty()).then(|| "aliased".into()));
    words.join(" ")
}

/// Each instruction of `text` must have a line of its own that is indented, and nothing else may be.
#[track_caller]
fn check(text: &str) {
    let mut source = text.replace("NEW", "i64 0, i32 63, i32 7, i32 63, i32 1, i32 2, i32 16, i32 2, i32 1");
    for (short, long, parameters) in INTRINSICS {
        source = format!("{}\ndeclare {long}{parameters})", source.replace(short, long));
    }
    let module = attrium_frontend::text::parse("test.ll", source.as_bytes()).unwrap();
    let options = attrium_attributes::Options::default().check_fixpoint(true);
    let (facts, gpu) = attrium_attributes::examine(&module, &options, |facts, examiner| {
        (facts.clone(), examiner.gpu.clone())
    });
    assert_eq!(facts.unstable(), None);
    let facts = gpu.payloads;
    for ((id, body), text) in module.definitions().zip(text.split("define ").skip(1)) {
        for (index, line) in text.lines().filter(|line| line.starts_with(' ')).enumerate() {
            for (name, expected) in line.split("; ").skip(1).filter_map(|comment| comment.split_once(": ")) {
                let value = body.names().find(|entry| entry.1 == name.as_bytes()).unwrap().0;
                let found = facts.function(id).unwrap();
                let point = found.points_at(InstId::new(index)).iter().find(|point| point.payload == value);
                let escapes = found.escaped().contains(&value).then(|| "escapes".into());
                assert_eq!(point.map(describe).or(escapes).as_deref(), Some(expected.trim()), "{line}");
            }
        }
    }
}

#[test]
fn an_assignment_kills_a_field_and_an_addition_reads_it() {
    check(
        "define void @f(i32 %n) {
  %p = call ptr @create(NEW) ; p: live=y x=1 y=2
  call void @set(ptr %p, i32 5, i32 %n, i1 false) ; p: live=y y=2 dead
  call void @set(ptr %p, i32 5, i32 9, i1 false) ; p: live=xy x=9 y=2
  call void @set(ptr %p, i32 6, i32 1, i1 true) ; p: live=xy x=9
  %q = call ptr @copy(ptr %p) ; p: live= x=9 ; q: live=xy x=9
  call void @fetch(ptr %q, i32 0, i32 0) ; q: live= x=9
  call void @set(ptr %q, i32 6, i32 1, i1 true) ; q: live= x=9 dead
  ret void
}",
    );
}

#[test]
fn a_field_is_invariant_in_the_loops_that_do_not_change_it() {
    check(
        "define void @f(i1 %c) {
entry:
  %p = call ptr @create(NEW)
  br label %outer
outer:
  call void @set(ptr %p, i32 6, i32 1, i1 true) ; p: live=xy invariant=
  br label %inner
inner:
  call void @fetch(ptr %p, i32 0, i32 0) ; p: live=xy invariant=y
  call void @set(ptr %p, i32 5, i32 1, i1 true)
  br i1 %c, label %inner, label %outer
}",
    );
}

#[test]
fn payloads_that_change_places_are_not_invariant() {
    check(
        "define void @f(ptr %out) {
entry:
  %a = call <8 x i32> @make(NEW)
  %b = call <8 x i32> @move(<8 x i32> %a, i32 5, i1 false, i1 true) ; a: live=xy x=1 y=2 ; b: live=xy x=5 y=2
  br label %loop
loop:
  %p = phi <8 x i32> [ %a, %entry ], [ %q, %loop ] ; p: live=xy y=2 invariant=y
  %q = phi <8 x i32> [ %b, %entry ], [ %p, %loop ]
  store <8 x i32> %p, ptr %out
  br label %loop
}",
    );
}

#[test]
fn a_write_through_one_pointer_counts_for_its_aliases_alone() {
    check(
        "define void @f(i1 %c) {
  %a = call ptr @create(NEW)
  %b = call ptr @create(NEW)
  %other = call ptr @copy(ptr %a)
  %either = select i1 %c, ptr %a, ptr %b
  call void @set(ptr %either, i32 5, i32 9, i1 false) ; either: live=xy x=9 y=2 aliased
  call void @fetch(ptr %a, i32 0, i32 0) ; a: live= y=2
  call void @fetch(ptr %other, i32 0, i32 0) ; other: live= x=1 y=2
  ret void
}",
    );
}

#[test]
fn facts_cross_calls_in_both_directions() {
    check(
        "define internal void @restart(ptr %p) {
  call void @set(ptr %p, i32 5, i32 0, i1 false) ; p: live=x x=0 y=2
  call void @set(ptr %p, i32 6, i32 1, i1 true) ; p: live=x x=0 dead
  ret void
}
define void @f() {
  %p = call ptr @create(NEW) ; p: live= x=1 y=2
  call void @restart(ptr %p) ; p: live=x x=0
  call void @set(ptr %p, i32 6, i32 4, i1 false)
  call void @fetch(ptr %p, i32 0, i32 0)
  ret void
}",
    );
}

#[test]
fn two_arguments_may_be_one_payload() {
    check(
        "define internal void @both(ptr %a, ptr %b) {
  call void @set(ptr %a, i32 5, i32 9, i1 false) ; a: live=xy x=9 y=2 aliased
  call void @fetch(ptr %b, i32 0, i32 0) ; b: live= y=2
  ret void
}
define void @f() {
  %p = call ptr @create(NEW)
  call void @both(ptr %p, ptr %p)
  ret void
}",
    );
}

#[test]
fn recursion_keeps_what_it_does_not_change() {
    check(
        "define internal <8 x i32> @down(<8 x i32> %p, i1 %c) {
  br i1 %c, label %deeper, label %done
deeper:
  %q = call <8 x i32> @move(<8 x i32> %p, i32 1, i1 true, i1 false)
  %r = call <8 x i32> @down(<8 x i32> %q, i1 %c)
  ret <8 x i32> %r
done:
  ret <8 x i32> %p
}
define <8 x i32> @f(i1 %c) {
  %p = call <8 x i32> @make(NEW)
  %r = call <8 x i32> @down(<8 x i32> %p, i1 %c) ; r: live=xy x=1
  ret <8 x i32> %r
}",
    );
}

#[test]
fn nothing_is_said_of_a_pointer_that_others_can_reach() {
    check(
        "define void @stored(ptr %slot) {
  %p = call ptr @create(NEW) ; p: escapes
  store ptr %p, ptr %slot
  ret void
}
define void @visible(ptr %p) {
  call void @set(ptr %p, i32 5, i32 0, i1 false) ; p: escapes
  ret void
}
define <8 x i32> @value(<8 x i32> %p) {
  %q = call <8 x i32> @move(<8 x i32> %p, i32 3, i1 false, i1 true) ; q: live=xy x=3
  ret <8 x i32> %q
}",
    );
}
