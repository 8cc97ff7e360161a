//! The built-ins that the interpreter lacks, and subgroups of 32.

use attrium_simulator::launch::{Argument, Launch};
use attrium_simulator::number::Format;

use super::compiled::{buffer, clang, compile, ints, refusal, run, values};

const WIDTHS: [(usize, &str); 2] = [(16, ""), (32, "--subgroup-size 32")];

fn noise(count: usize) -> Vec<i32> {
    (0..count as i32).map(|index| index * index * 37 % 101 - 50).collect()
}

/// A work-item's result, from all the inputs, its index and the size of a subgroup.
type Wanted = fn(&[i32], usize, usize) -> i32;

/// Holds each expression in `x` and `i` to what is wanted of it.
fn check(items: usize, cases: &[(&str, Wanted)]) {
    let store =
        |(row, (expression, _)): (usize, &(&str, _))| format!("out[{} + i] = {expression};\n", row * items);
    let body = String::from_iter(cases.iter().enumerate().map(store));
    let source = format!(
        "kernel void k(global int *out, global int *in) {{ int i = get_local_id(0), x = in[i];\n{body} }}"
    );
    let (ir, input) = (clang(&source, "-include opencl-c.h"), noise(items));
    for (lanes, flags) in WIDTHS {
        let arguments = vec![Argument::ints(&vec![0; items * cases.len()]), Argument::ints(&input)];
        for (found, (expression, wanted)) in
            ints(&compile(&ir, flags), arguments, items as u32).chunks(items).zip(cases)
        {
            assert_eq!(
                found,
                Vec::from_iter((0..items).map(|index| wanted(&input, index, lanes))),
                "{expression} at {lanes}"
            );
        }
    }
}

#[test]
fn a_work_group_computes_together_though_its_last_subgroup_is_not_full() {
    check(
        70,
        &[
            ("work_group_reduce_add(x)", |all, _, _| all.iter().sum()),
            ("work_group_reduce_min((uint)x)", |all, _, _| {
                all.iter().map(|&x| x as u32).min().unwrap() as i32
            }),
            ("work_group_reduce_max((half)x)", |all, _, _| *all.iter().max().unwrap()),
            ("work_group_scan_inclusive_add((double)x)", |all, i, _| all[..=i].iter().sum()),
            ("work_group_scan_exclusive_add((long)x << 32) >> 32", |all, i, _| all[..i].iter().sum()),
            ("work_group_scan_exclusive_min(x)", |all, i, _| {
                all[..i].iter().copied().min().unwrap_or(i32::MAX)
            }),
            ("work_group_broadcast(x, 67)", |all, _, _| all[67]),
            (
                "work_group_any(i == 69) + 2 * work_group_all(i != 33) + 4 * work_group_all(i + 1)",
                |_, _, _| 5,
            ),
        ],
    );
}

#[test]
fn a_subgroup_has_the_size_that_is_asked_for() {
    check(
        64,
        &[
            ("get_sub_group_id() * 100 + get_sub_group_local_id()", |_, i, lanes| {
                (i / lanes * 100 + i % lanes) as i32
            }),
            ("get_num_sub_groups() * 100 + get_sub_group_size()", |_, _, lanes| {
                (64 / lanes * 100 + lanes) as i32
            }),
            ("sub_group_reduce_add((long)x)", |all, i, lanes| all[i - i % lanes..][..lanes].iter().sum()),
            ("sub_group_scan_exclusive_add(x)", |all, i, lanes| all[i - i % lanes..i].iter().sum()),
            ("sub_group_shuffle_xor((double)x, get_sub_group_size() - 1)", |all, i, lanes| {
                all[i ^ (lanes - 1)]
            }),
            ("i % 32 > 20 ? sub_group_broadcast_first(x) : 0", |all, i, _| {
                if i % 32 > 20 { all[i - i % 32 + 21] } else { 0 }
            }),
            ("intel_sub_group_block_read2((global uint *)in).y", |all, i, lanes| all[lanes + i % lanes]),
            ("shuffle2(vload4(0, in), vload4(3, in), (uint2)(i)).y", |all, i, _| all[i % 4 + i / 4 % 2 * 12]),
            (
                "({ long a[3] = {1, x, 3}; a[i % 3] += 5; a[in[1] & 1] *= 2; a[(i + 1) / 2 % 3]; })",
                |all, i, _| {
                    let mut array = [1, all[i], 3];
                    array[i % 3] += 5;
                    array[all[1] as usize & 1] *= 2;
                    array[i.div_ceil(2) % 3]
                },
            ),
        ],
    );
}

#[test]
fn a_work_group_copies_between_memories() {
    let source = "kernel void k(global int *out, global int *in) {
        local int2 pairs[21];
        event_t event = async_work_group_strided_copy(pairs, (global int2 *)in, 21, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy((global short *)out, (local short *)pairs, 83, 0);
        wait_group_events(1, &event);
    }";
    let input = noise(84);
    let mut wanted: Vec<i32> = input.chunks(4).flat_map(|four| [four[0], four[1]]).collect();
    wanted[41] &= 0xffff;
    assert_eq!(
        ints(&compile(&clang(source, ""), ""), vec![Argument::ints(&[0; 42]), Argument::ints(&input)], 20),
        wanted
    );
}

#[test]
fn printf_prints() {
    let source = r#"kernel void k(global int *out, float4 v, long n) {
        int i = get_global_id(0);
        if (i) out[i] = printf("%d%% %-4s|%5.2f %v4hlg %v3hhd %c %#lx %hhu\n", -i, "ab", v.y, v, (char3)(1, -2, i), 'a' + i, n, -1, 7);
    }"#;
    let [v, n] =
        [[1.0f32, 2.5, -3.0, 0.25].map(f32::to_le_bytes).concat(), (255i64 << 32).to_le_bytes().into()]
            .map(Argument::Value);
    let outcome = run(
        &compile(&clang(source, ""), ""),
        &Launch::new("k", vec![Argument::ints(&[9; 3]), v, n]).with_size(3, 3),
    );
    let line = |i, letter| format!("-{i}% ab  | 2.50 1,2.5,-3,0.25 1,-2,{i} {letter} 0xff00000000 255\n");
    assert_eq!(outcome.printed, line(1, 'b') + &line(2, 'c'));
    assert_eq!(values(&outcome.buffers, 0, i32::from_le_bytes), [9, 0, 0]);
    assert!(refusal(&clang(r#"kernel void k() { printf("%d %d", 1); }"#, "")).contains("fewer arguments"));
}

#[test]
fn atomics_without_a_message_of_their_own_lose_no_update() {
    let cases = [
        ("add", "i8", "9", 0x1122_3344_5566_7788 + (((0x88 + 9 * 40) & 0xff) - 0x88)),
        ("sub", "i16", "1", 0x1122_3344_5566_7788 - 40),
        ("add", "i64", "4294967296", 0x1122_3344_5566_7788 + (40 << 32)),
        ("nand", "i32", "-1", 0x1122_3344_5566_7788),
        ("uinc_wrap", "i32", "6", 0x1122_3344_0000_0004),
        ("udec_wrap", "i8", "6", 0x1122_3344_5566_7702),
        ("fadd", "double", "2.0", 80f64.to_bits() as i64),
        ("fsub", "half", "32.0", 0x1122_3344_5566_7738),
    ];
    let kernel = |index: usize, space: u32| {
        let (op, ty, operand, _) = cases[index];
        let target = if space == 3 { "@shared" } else { "%out" };
        format!(
            "define spir_kernel void @k{index}_{space}(ptr addrspace(1) %out) {{
              store i64 1234605616436508552, ptr addrspace({space}) {target}
              call void @_Z7barrierj(i32 3)
              atomicrmw {op} ptr addrspace({space}) {target}, {ty} {operand} monotonic
              call void @_Z7barrierj(i32 3)
              %all = load atomic i64, ptr addrspace({space}) {target} monotonic, align 8
              store i64 %all, ptr addrspace(1) %out
              ret void
            }}\n"
        )
    };
    let all = || (0..cases.len()).flat_map(|index| [(index, 1), (index, 3)]);
    let header = "target triple = \"spir64\"\n@shared = addrspace(3) global i64 undef, align 8\ndeclare void @_Z7barrierj(i32)\n";
    let text =
        compile(&all().fold(header.into(), |ir: String, (index, space)| ir + &kernel(index, space)), "");
    for (index, space) in all() {
        let launch =
            Launch::new(&format!("k{index}_{space}"), vec![Argument::ints(&[0; 2])]).with_size(40, 40);
        assert_eq!(
            values(&run(&text, &launch).buffers, 0, i64::from_le_bytes),
            [cases[index].3],
            "{:?} in {space}",
            cases[index]
        );
    }
}

#[test]
fn the_builtins_may_be_spelled_as_in_spirv() {
    let ir = "target triple = \"spir64-unknown-unknown\"
        @__spirv_BuiltInGlobalInvocationId = external addrspace(1) constant <3 x i64>
        declare spir_func i32 @_Z17__spirv_ocl_s_maxii(i32, i32)
        declare spir_func i32 @_Z17__spirv_GroupIAddiii(i32, i32, i32)
        declare spir_func i32 @_Z18__spirv_AtomicIAddPU3AS1iiii(ptr addrspace(1), i32, i32, i32)
        declare spir_func void @_Z22__spirv_ControlBarrieriii(i32, i32, i32)
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %ids = load <3 x i64>, ptr addrspace(1) @__spirv_BuiltInGlobalInvocationId
          %id = extractelement <3 x i64> %ids, i32 0
          %low = trunc i64 %id to i32
          %most = call spir_func i32 @_Z17__spirv_ocl_s_maxii(i32 %low, i32 2)
          %sum = call spir_func i32 @_Z17__spirv_GroupIAddiii(i32 2, i32 1, i32 %most)
          call spir_func void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 272)
          %slot = getelementptr i32, ptr addrspace(1) %out, i64 %id
          %old = call spir_func i32 @_Z18__spirv_AtomicIAddPU3AS1iiii(ptr addrspace(1) %slot, i32 1, i32 0, i32 %sum)
          ret void
        }";
    assert_eq!(ints(&compile(ir, ""), vec![Argument::ints(&[100; 5])], 5), [102, 104, 106, 109, 113]);
}

const BLOCKS: &str = "#define BUILTIN __attribute__((overloadable))
    #define SURFACE global void *, int, int, int, int2
    BUILTIN void intel_sub_group_2d_block_read_16b_8r16x1c(SURFACE, private ushort *);
    BUILTIN void intel_sub_group_2d_block_read_8b_1r32x2c(SURFACE, private ushort *);
    BUILTIN void intel_sub_group_2d_block_read_transpose_32b_32r1x1c(SURFACE, private uint *);
    BUILTIN void intel_sub_group_2d_block_prefetch_16b_8r16x2c(SURFACE);
    BUILTIN void __spirv_Subgroup2DBlockLoadTransformINTEL(int, int, int, int, SURFACE, private void *);
    BUILTIN void __spirv_Subgroup2DBlockStoreINTEL(int, int, int, int, const private void *, SURFACE);
    BUILTIN float8 __spirv_SubgroupMatrixMultiplyAccumulateINTEL(int, short8, int8, float8, int);\n";

#[test]
fn a_product_written_to_the_specifications_keeps_its_tiles_and_payloads_in_place() {
    let source = "kernel void k(global float *c, global half *a, global half *b, int depth) {
        float8 sum = 0;
        for (int k = 0; k < depth; k += 16) {
            short8 left; int8 right;
            intel_sub_group_2d_block_prefetch_16b_8r16x2c(a, 2 * depth, 8, 2 * depth, (int2)(k + 16, 0));
            intel_sub_group_2d_block_read_16b_8r16x1c(a, 2 * depth, 8, 2 * depth, (int2)(k, 0), (private ushort *)&left);
            __spirv_Subgroup2DBlockLoadTransformINTEL(2, 16, 16, 1, b, 64, depth, 64, (int2)(16, k), &right);
            sum = __spirv_SubgroupMatrixMultiplyAccumulateINTEL(16, left, right, sum, 0xc00);
        }
        __spirv_Subgroup2DBlockStoreINTEL(4, 16, 8, 1, &sum, c, 64, 8, 64, (int2)(0, 0));
    }";
    let (text, depth) = (compile(&clang(&format!("{BLOCKS}{source}"), ""), ""), 48);
    let (a, b) = (noise(8 * depth), noise(depth * 32));
    let halves = |all: &[i32]| buffer(all, |value| (Format::Half.encode(value.into()) as u16).to_le_bytes());
    let launch = Launch::new(
        "k",
        vec![Argument::ints(&[0; 128]), halves(&a), halves(&b), Argument::int(depth as i32)],
    );
    let element =
        |at: usize| (0..depth).map(|k| a[at / 16 * depth + k] * b[k * 32 + 16 + at % 16]).sum::<i32>() as f32;
    assert_eq!(
        values(&run(&text, &launch.with_size(16, 16)).buffers, 0, f32::from_le_bytes),
        Vec::from_iter((0..128).map(element))
    );

    let lines: Vec<_> = text.lines().collect();
    let product = lines.iter().position(|line| line.contains("dpas")).unwrap();
    let in_loop = lines[..product].iter().rev().take_while(|line| !line.ends_with(':'));
    let moves: Vec<_> = in_loop.filter(|line| line.contains("mov ")).collect();
    assert!(moves.len() <= 3 && moves.iter().all(|line| line.contains("(M1_NM, 1) AP")), "{moves:#?}");
    assert!(!text.contains("private-bytes"));
}

#[test]
fn a_lane_gets_neighbours_from_a_row_that_is_wider_than_the_subgroup() {
    let source = "kernel void k(global int *out, global uchar *in) {
        ushort pairs[2]; uint rows[2];
        intel_sub_group_2d_block_read_8b_1r32x2c(in, 64, 32, 64, (int2)(0, 1), pairs);
        intel_sub_group_2d_block_read_transpose_32b_32r1x1c(in, 64, 32, 64, (int2)(3, 0), rows);
        vstore4((int4)(pairs[0], pairs[1], rows[0], rows[1]), get_local_id(0), out);
    }";
    let input = Vec::from_iter(0..16 * 32);
    let half = |dword: i32, lane: i32| if lane % 2 == 0 { dword + lane / 2 } else { 0 };
    let wanted = (0..16).flat_map(|lane| [half(16, lane), half(24, lane), 32 * lane + 3, 32 * lane + 19]);
    let text = compile(&clang(&format!("{BLOCKS}{source}"), ""), "");
    assert_eq!(
        ints(&text, vec![Argument::ints(&[0; 64]), Argument::ints(&input)], 16),
        Vec::from_iter(wanted)
    );
}
