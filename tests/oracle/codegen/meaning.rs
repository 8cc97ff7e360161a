//! What the IR or its metadata says is kept, or else refused.

use attrium_simulator::launch::{Argument, Launch};
use attrium_simulator::visa::Device;

use super::compiled::{buffer, clang, compile, ints, refusal, run, values};

fn module(text: &str) -> String {
    format!("target triple = \"spir64-unknown-unknown\"\n{text}")
}

#[test]
fn a_trap_stops_the_kernel_exactly_if_it_is_reached() {
    let source =
        "static __attribute__((noinline)) int check(int x) { if (x == 20) __builtin_trap(); return 2; }
        static __attribute__((noinline)) int twice(int x) { return check(x) + check(x + 1); }
        static int once(int x) { if (x == -1) __builtin_debugtrap(); return 1; }
        kernel void k(volatile global int *out, int first) {
            int id = get_global_id(0);
            if (first == 99) __builtin_trap();
            for (int i = 0; i < 2; i++) { out[id] += once(first + id); out[id] += twice(first + id + i); }
        }";
    let arguments = |first| vec![Argument::ints(&[0; 16]), Argument::int(first)];
    for flags in ["", "-O0"] {
        let text = compile(&clang(source, flags), "");
        assert_eq!(ints(&text, arguments(2), 16), [10; 16], "{flags}");
        for first in [-1, 3, 99] {
            let launch = Launch::new("k", arguments(first)).with_size(16, 16);
            let error = Device::new(&text, 100_000).run(&launch).unwrap_err();
            assert!(error.message.contains("the kernel traps"), "{flags}: {error}");
            // Where the store does not fault, the kernel must not finish.
            let stores = text.replace(&error.line.1, "");
            let error = Device::new(&stores, 100_000).run(&launch).unwrap_err();
            assert_eq!(error.message, "the kernel does not end", "{flags}");
        }
    }
}

#[test]
fn a_frozen_value_is_one_value() {
    let ir = module(
        "declare i64 @_Z12get_local_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %out, i32 %n) {
          %id = call i64 @_Z12get_local_idj(i32 0)
          %wide = zext i32 %n to i64
          %poison = sub nuw i64 %id, %wide
          %x = freeze i64 %poison
          %small = icmp ult i64 %x, 1024
          %index = select i1 %small, i64 %x, i64 0
          %slot = getelementptr i32, ptr addrspace(1) %out, i64 %index
          store i32 1, ptr addrspace(1) %slot
          ret void
        }",
    );
    assert_eq!(
        ints(&compile(&ir, ""), vec![Argument::ints(&[0; 1024]), Argument::int(5)], 1).iter().sum::<i32>(),
        1
    );
}

#[test]
fn the_root_is_exact_unless_it_may_be_rough() {
    let source = "kernel void k(global float *p) { p[0] = sqrt(p[0]); vstore2(sqrt(vload2(1, p)), 1, p); }";
    let launch = Launch::new("k", vec![Argument::floats(&[2.0, 0.0, 3.0, 5.0])]);
    let roots =
        |flags| values(&run(&compile(&clang(source, flags), ""), &launch).buffers, 0, f32::from_le_bytes);
    assert_eq!(roots("-cl-fp32-correctly-rounded-divide-sqrt"), [2.0, 0.0, 3.0, 5.0].map(f32::sqrt));
    assert_ne!(roots("")[0], 2f32.sqrt());
}

fn with_mode(body: &str, mode: &str) -> String {
    module(&format!(
        "define spir_kernel void @k(ptr addrspace(1) %out, float %x, i32 %n) {{\n{body}\nret void\n}}
        !spirv.ExecutionMode = !{{!0}}
        !0 = !{{ptr @k, {mode}}}
        !1 = !{{!2}}
        !2 = !{{i32 39, i32 2}}"
    ))
}

#[test]
fn a_rounding_mode_holds_for_its_width_alone() {
    let body = "%sum = fadd float %x, 0x3E78000000000000
        %folded = fadd float 1.0, 0x3E78000000000000
        %converted = sitofp i32 %n to float
        %decorated = fadd float %x, 0x3E00000000000000, !spirv.Decorations !1
        %wide = fpext float %x to double
        %double = fadd double %wide, 0x3CA8000000000000
        %bits = bitcast double %double to <2 x float>
        %low = extractelement <2 x float> %bits, i32 0
        %quotient = sdiv i32 %n, 3
        %exact = bitcast i32 %quotient to float
        %v0 = insertelement <6 x float> poison, float %sum, i32 0
        %v1 = insertelement <6 x float> %v0, float %folded, i32 1
        %v2 = insertelement <6 x float> %v1, float %converted, i32 2
        %v3 = insertelement <6 x float> %v2, float %decorated, i32 3
        %v4 = insertelement <6 x float> %v3, float %low, i32 4
        %v5 = insertelement <6 x float> %v4, float %exact, i32 5
        store <6 x float> %v5, ptr addrspace(1) %out, align 4";
    let arguments = vec![Argument::ints(&[0; 6]), Argument::float(1.0), Argument::int(0x0300_0003)];
    let (one, large) = (1f32.to_bits() as i32, 50331648f32.to_bits() as i32);
    for (mode, step) in [(4462, 1), (4463, 0), (5620, 1), (5621, 0)] {
        let found =
            ints(&compile(&with_mode(body, &format!("i32 {mode}, i32 32")), ""), arguments.clone(), 1);
        assert_eq!(found, [one + step, one + step, large + step, one + 1, 1, 0x0100_0001], "{mode}");
    }
}

#[test]
fn what_would_lose_its_meaning_is_refused() {
    let in_a_cycle = "%c = icmp eq i32 %n, 0\nbr i1 %c, label %a, label %b
        a:\n%slot = alloca i32\nstore ptr %slot, ptr addrspace(1) %out\nbr label %b
        b:\n%more = load volatile i1, ptr addrspace(1) %out\nbr i1 %more, label %a, label %end\nend:";
    let divide = "%q = fdiv float 1.0, %x\nstore float %q, ptr addrspace(1) %out";
    for (body, mode, why) in [
        (divide, "i32 4463, i32 32", "does not round to nearest"),
        (divide, "i32 4460, i32 32", "flush denormals"),
        ("", "i32 33", "execution mode 33"),
        ("", "i32 35, i32 8", "subgroup size of 8"),
        (in_a_cycle, "i32 31", "an alloca in a loop"),
    ] {
        assert!(refusal(&with_mode(body, mode)).contains(why), "{why}");
    }
    let constructed = "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 0, ptr @f, ptr null}]
        @flag = addrspace(1) global i32 0
        define void @f() {\nstore i32 1, ptr addrspace(1) @flag\nret void\n}";
    assert!(refusal(&(with_mode("", "i32 31") + "\n" + constructed)).contains("constructors"));
}

#[test]
fn conversions_round_as_their_names_say() {
    let source = "kernel void k(global int *out, int n, float x, double d) {
        vstore4(as_int4((float4)(convert_float_rtz(n), convert_float_rtp(n), convert_float_rtn(-n), convert_float_rtp(d))), 0, out);
        global half *h = (global half *)(out + 4);
        vstore_half_rtz(x, 0, h); vstore_half_rtp(x, 1, h); vstore_half(d, 2, h); vstore_half_rtn(-d, 3, h);
    }";
    let barely_above_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
    let double = Argument::Value(barely_above_a_tie.to_le_bytes().into());
    let arguments =
        vec![Argument::ints(&[0; 6]), Argument::int(0x0100_0001), Argument::float(1.0007), double];
    let floats = [16777216.0, 16777218.0, -16777218.0, (barely_above_a_tie as f32).next_up()]
        .map(|x| x.to_bits() as i32);
    assert_eq!(
        ints(&compile(&clang(source, ""), ""), arguments, 1),
        [&floats[..], &[0x3c01_3c00, 0xbc01_3c01u32 as i32]].concat()
    );
}

#[test]
fn bfloat_is_rounded_once() {
    let ir = module(
        "define spir_kernel void @k(ptr addrspace(1) %out, double %d, i32 %n, bfloat %b) {
          %narrowed = fptrunc double %d to bfloat
          %converted = sitofp i32 %n to bfloat
          %negative = fneg bfloat %b
          %product = fmul bfloat %negative, 0xR4040
          %less = fcmp olt bfloat %product, %narrowed
          %magnitude = call bfloat @llvm.fabs.bf16(bfloat %product)
          %chosen = select i1 %less, bfloat %magnitude, bfloat %b
          %v0 = insertelement <4 x bfloat> poison, bfloat %narrowed, i32 0
          %v1 = insertelement <4 x bfloat> %v0, bfloat %converted, i32 1
          %v2 = insertelement <4 x bfloat> %v1, bfloat %product, i32 2
          %v3 = insertelement <4 x bfloat> %v2, bfloat %chosen, i32 3
          store <4 x bfloat> %v3, ptr addrspace(1) %out
          ret void
        }",
    );
    let numbers = [
        (1.0 + 2f64.powi(-8) + 2f64.powi(-40)).to_le_bytes().into(),
        0x4040_0001i32.to_le_bytes().into(),
        vec![0xc0, 0x3f],
    ];
    let launch = Launch::new(
        "k",
        [vec![buffer(&[0; 4], u16::to_le_bytes)], numbers.map(Argument::Value).into()].concat(),
    );
    for flags in ["", "--only none"] {
        assert_eq!(
            values(&run(&compile(&ir, flags), &launch).buffers, 0, u16::from_le_bytes),
            [0x3f81, 0x4e81, 0xc090, 0x4090]
        );
    }
}

#[test]
fn kernels_share_the_variables_of_their_program() {
    let ir = clang(
        "global int unused = 1, values[3] = {10, 20, 30};
        global int *global last = &values[2];
        kernel void put(int n) { values[0] = n; *last += n; }
        kernel void get(global int *out) { out[0] = values[2]; out[1] = last[-2]; }",
        "",
    );
    let text = compile(&ir, "");
    let mut device = Device::new(&text, 1000);
    device.run(&Launch::new("put", vec![Argument::int(5)])).unwrap();
    let found = device.run(&Launch::new("get", vec![Argument::ints(&[0; 2])])).unwrap().buffers;
    assert_eq!(values(&found, 0, i32::from_le_bytes), [35, 5]);
    let header = |text: &str| text.split(".kernel").next().unwrap().to_owned();
    assert_eq!(header(&compile(&ir, "--kernel get")), header(&text));
}

#[test]
fn a_fence_has_the_scope_that_was_asked_for() {
    let fences = |call: &str| {
        let text = compile(
            &clang(&format!("kernel void k(global atomic_int *g, local atomic_int *l) {{ {call}; }}"), ""),
            "",
        );
        let lines = text.lines().filter_map(|line| line.trim().strip_prefix("lsc_")?.split(' ').next());
        lines.filter(|line| !line.starts_with("fence.slm")).collect::<Vec<_>>().join(" ")
    };
    for (call, wanted) in [
        (
            "atomic_load_explicit(g, memory_order_acquire, memory_scope_work_group)",
            "atomic_load.ugm fence.ugm.none.group",
        ),
        ("atomic_store_explicit(g, 1, memory_order_release)", "fence.ugm.evict.gpu atomic_store.ugm"),
        ("atomic_fetch_add(l, 1)", "fence.ugm.none.group atomic_iadd.slm fence.ugm.none.group"),
        (
            "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_all_svm_devices)",
            "fence.ugm.evict.sysrel",
        ),
    ] {
        assert_eq!(fences(call), wanted);
    }
}
