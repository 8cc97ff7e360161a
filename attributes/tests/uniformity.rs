//! Which values are uniform. In these programs, a value's name starts with `u` if it is, and with `v` if not.

use attrium_attributes::uniformity::Uniformity;
use attrium_ir::Module;

const DECLARATIONS: &str = "declare i32 @_Z22get_sub_group_local_idv()
    declare i32 @_Z16get_sub_group_idv()
    declare i32 @_Z20sub_group_reduce_addi(i32)
    declare i32 @llvm.smin.i32(i32, i32)
    declare i32 @unknown(i32)";

/// A module with a kernel that has `%un`, `%uout`, and a condition `%vc` that varies.
fn module(body: &str, rest: &str) -> Module {
    let text = format!(
        "define spir_kernel void @k(ptr addrspace(1) %uout, i32 %un) {{
        entry:
        %vlane = call i32 @_Z22get_sub_group_local_idv()
        %vc = icmp ult i32 %vlane, %un
        %uc = icmp ult i32 3, %un
        {body}\nret void\n}}\n{rest}\n{DECLARATIONS}"
    );
    attrium_frontend::text::parse("test.ll", text.as_bytes()).unwrap()
}

#[track_caller]
fn assert_named_rightly(module: &Module, facts: &Uniformity) {
    for (id, body) in module.definitions() {
        let Some(found) = facts.function(id) else { continue };
        for (value, name) in body.names().filter(|(value, _)| value.as_block().is_none()) {
            assert_eq!(found.is_uniform(value), name[0] == b'u', "%{}", name.escape_ascii());
        }
    }
}

#[track_caller]
fn check(body: &str, rest: &str) {
    let module = module(body, rest);
    let options = attrium_attributes::Options::default().check_fixpoint(true);
    let (facts, gpu) = attrium_attributes::examine(&module, &options, |facts, examiner| {
        (facts.clone(), examiner.gpu.clone())
    });
    assert_eq!(facts.unstable(), None);
    assert!(facts.strata().iter().any(|stratum| stratum.name == "uniformity"));
    assert_named_rightly(&module, &gpu.uniformity);
}

#[test]
fn sources_spread_along_uses() {
    let body = "%ugroup = call i32 @_Z16get_sub_group_idv()
        %usum = call i32 @_Z20sub_group_reduce_addi(i32 %vlane)
        %umin = call i32 @llvm.smin.i32(i32 %usum, i32 %un)
        %vmin = call i32 @llvm.smin.i32(i32 %vlane, i32 %un)
        %vother = call i32 @unknown(i32 %un)
        %uloaded = load i32, ptr addrspace(1) %uout
        %vold = atomicrmw add ptr addrspace(1) %uout, i32 1 monotonic
        %vslot = alloca i32
        %vown = load i32, ptr %vslot";
    check(body, "");
}

#[test]
fn only_the_join_of_a_divergent_branch_varies() {
    let body = "br i1 %vc, label %inner, label %join
        inner: br i1 %uc, label %side, label %met
        side: br label %met
        met: %umet = phi i32 [ 1, %inner ], [ 2, %side ]
        br label %join
        join: %vjoin = phi i32 [ %umet, %met ], [ 3, %entry ]
        br i1 %uc, label %late, label %end
        late: br label %end
        end: %uend = phi i32 [ 1, %join ], [ 2, %late ]";
    check(body, "");
}

#[test]
fn a_counter_is_uniform_in_a_divergent_loop_but_not_after_it() {
    let body = "br label %loop
        loop: %ui = phi i32 [ 0, %entry ], [ %unext, %loop ]
        %unext = add i32 %ui, 1
        %vmore = icmp ult i32 %unext, %vlane
        br i1 %vmore, label %loop, label %done
        done: %vlate = add i32 %unext, 1
        %uother = add i32 %un, 1";
    check(body, "");
}

#[test]
fn a_uniform_exit_under_a_divergent_branch_makes_the_loop_divergent() {
    let body = "br label %loop
        loop: %ui = phi i32 [ 0, %entry ], [ %unext, %latch ]
        %unext = add i32 %ui, 1
        %vmine = icmp ult i32 %vlane, %ui
        br i1 %vmine, label %test, label %latch
        test: br i1 %uc, label %done, label %latch
        latch: br label %loop
        done: %vlate = add i32 %ui, 1";
    check(body, "");
}

#[test]
fn a_branch_that_meets_again_inside_leaves_the_loop_uniform() {
    let body = "br label %loop
        loop: %ui = phi i32 [ 0, %entry ], [ %unext, %latch ]
        br i1 %vc, label %side, label %latch
        side: br label %latch
        latch: %unext = add i32 %ui, 1
        br i1 %uc, label %loop, label %done
        done: %ulate = add i32 %unext, 1";
    check(body, "");
}

#[test]
fn lanes_that_repeat_by_different_edges_differ() {
    let body = "br label %loop
        loop: %vi = phi i32 [ 0, %entry ], [ 1, %loop ], [ 2, %latch ]
        br i1 %vc, label %loop, label %latch
        latch: br i1 %uc, label %loop, label %done
        done:";
    check(body, "");
}

#[test]
fn a_cycle_with_two_entries_is_uniform_only_without_divergence() {
    let body = |condition: &str, kind: char| {
        format!(
            "br i1 {condition}, label %first, label %second
            first: %{kind}a = phi i32 [ 0, %entry ], [ 1, %second ]
            br label %second
            second: br i1 %uc, label %first, label %done
            done:"
        )
    };
    check(&body("%uc", 'u'), "");
    check(&body("%vc", 'v'), "");
}

#[test]
fn facts_cross_calls() {
    let body = "%ua = call i32 @first(i32 %un, i32 %vlane)
        %ub = call i32 @first(i32 %ua, i32 7)
        %vd = call i32 @parted(i1 %vc)
        %ur = call i32 @down(i32 %un)";
    let rest = "define internal i32 @first(i32 %ux, i32 %vy) { ret i32 %ux }
        define internal i32 @parted(i1 %vx) { br i1 %vx, label %a, label %b\na: ret i32 1\nb: ret i32 2 }
        define internal i32 @down(i32 %ux) { %uy = call i32 @down(i32 %ux)\nret i32 %uy }";
    check(body, rest);
}

#[test]
fn unknown_callers_count_unless_one_kernel_is_solved() {
    let helper = |kind: char| format!("define i32 @open(i32 %{kind}x) {{ ret i32 %{kind}x }}");
    check("%vr = call i32 @open(i32 %un)", &helper('v'));
    let module = module("%ur = call i32 @open(i32 %un)", &helper('u'));
    let contracts = Default::default();
    let solved = attrium_attributes::Solved::new(&module, &contracts, &Default::default());
    assert_named_rightly(&module, &solved.uniformity(module.find_global("k").unwrap()));
}
