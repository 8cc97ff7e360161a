//! The kernel interpreter, against values worked out by hand.

use attrium_oracle::interpret::kernel::{Fault, expect};
use attrium_oracle::launch::{Argument, Launch};

use crate::load;

/// The bytes that `code` leaves at `%out`, as hexadecimal words, with `??` for one that is not defined.
fn output(declarations: &str, code: &str, words: usize, items: u32) -> Result<String, Fault> {
    let source = format!(
        "target triple = \"spir64\"\n{declarations}\ndeclare i64 @_Z12get_local_idj(i32)
         define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
           %id = call i64 @_Z12get_local_idj(i32 0)
           %mine = getelementptr i32, ptr addrspace(1) %out, i64 %id
           {code}
           ret void
         }}"
    );
    let input: Vec<i32> = (0..256).collect();
    let launch = Launch::new("k", vec![Argument::Buffer(vec![0; 4 * words]), Argument::ints(&input)]);
    let buffers = expect(&load(&source).unwrap(), &launch.with_size(items, items))?;
    let show = |byte: &Option<u8>| byte.map_or("??".into(), |byte| format!("{byte:02x}"));
    let words: Vec<String> =
        buffers.0[0].chunks(4).map(|word| word.iter().rev().map(show).collect()).collect();
    Ok(words.join(" "))
}

#[test]
fn values_of_every_type() {
    let cases = [
        ("i96", "mul i96 18446744073709551615, 3", "fffffffd ffffffff 00000002"),
        ("i96", "sdiv i96 -7, 2", "fffffffd ffffffff ffffffff"),
        ("i96", "shl nsw i96 1, 95", "???????? ???????? ????????"),
        ("i20", "add i20 1048575, 2", "00??0001"),
        ("i1", "icmp slt i70 -1, 1", "000000??"),
        ("i8", "bitcast <8 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0, i1 0> to i8", "0000000d"),
        (
            "<3 x i8>",
            "shufflevector <2 x i8> <i8 1, i8 2>, <2 x i8> splat (i8 9), <3 x i32> <i32 1, i32 poison, i32 2>",
            "0009??02",
        ),
        ("half", "fadd half 2048.0, 3.0", "00006802"),
        ("float", "uitofp i130 16777217 to float", "4b800000"),
        ("i8", "fptoui float 256.0 to i8", "000000??"),
        ("i32", "and i32 undef, 255", "000000??"),
        ("{ i8, [1 x i16] }", "insertvalue { i8, [1 x i16] } zeroinitializer, i16 7, 1, 0", "0007??00"),
        ("i24", "call i24 @llvm.fshl.i24(i24 1193046, i24 11259375, i24 32)", "003456ab"),
        ("i32", "call i32 @llvm.bswap.i32(i32 287454020)", "44332211"),
        ("i8", "call i8 @llvm.ssub.sat.i8(i8 -100, i8 100)", "00000080"),
        ("i16", "call i16 @llvm.vector.reduce.umax.v3i16(<3 x i16> <i16 1, i16 -2, i16 5>)", "0000fffe"),
        ("{ i16, i1 }", "call { i16, i1 } @llvm.smul.with.overflow.i16(i16 256, i16 128)", "????8000"),
        ("i32", "call i32 @_Z3maxjj(i32 -1, i32 1)", "ffffffff"),
        ("i32", "call i32 @_Z3maxii(i32 -1, i32 1)", "00000001"),
        ("i8", "call i8 @_Z21convert_uchar_sat_rtef(float 2.5)", "00000002"),
        ("float", "call float @_Z4exp2f(float 3.0)", "41000000"),
    ];
    let declarations = "declare i32 @_Z3maxjj(i32, i32)  declare i32 @_Z3maxii(i32, i32)
        declare i8 @_Z21convert_uchar_sat_rtef(float)  declare float @_Z4exp2f(float)";
    for (ty, instruction, wanted) in cases {
        let code = format!("%v = {instruction}\n store {ty} %v, ptr addrspace(1) %out");
        assert_eq!(
            output(declarations, &code, wanted.len().div_ceil(9), 1).unwrap(),
            wanted,
            "{instruction}"
        );
    }
}

#[test]
fn undefined_behaviour_is_reported() {
    let cases = [
        ("%q = udiv i80 1, 0", "division by zero"),
        ("%p = getelementptr i8, ptr addrspace(1) %out, i64 4\n store i8 0, ptr addrspace(1) %p", "outside"),
        (
            "%p = addrspacecast ptr addrspace(1) %out to ptr addrspace(3)\n store i8 0, ptr addrspace(3) %p",
            "space",
        ),
        ("br i1 poison, label %a, label %a\n a:", "poison"),
        (
            "%c = icmp eq i64 %id, 0\n br i1 %c, label %a, label %b\n a: call void @_Z7barrierj(i32 1)\n br label %b\n b:",
            "barrier",
        ),
    ];
    for (code, wanted) in cases {
        let fault = output("declare void @_Z7barrierj(i32)", code, 1, 2).unwrap_err();
        assert!(matches!(&fault, Fault::Undefined(why) if why.contains(wanted)), "{fault}");
    }
}

#[test]
fn work_items_meet_at_barriers_and_subgroup_operations() {
    let declarations = "@total = addrspace(3) global i32 undef
        declare void @_Z7barrierj(i32)  declare i32 @_Z28sub_group_scan_exclusive_addi(i32)";
    let code = "store i32 0, ptr addrspace(3) @total
        call void @_Z7barrierj(i32 1)
        %before = call i32 @_Z28sub_group_scan_exclusive_addi(i32 1)
        atomicrmw add ptr addrspace(3) @total, i32 %before monotonic
        call void @_Z7barrierj(i32 1)
        %sum = load i32, ptr addrspace(3) @total
        store i32 %sum, ptr addrspace(1) %mine";
    assert_eq!(output(declarations, code, 19, 19).unwrap(), vec![format!("{:08x}", 120 + 3); 19].join(" "));
}

#[test]
fn a_block_lies_in_the_lanes_as_its_kind_says() {
    // The surface has 16 rows of 16 dwords, which count upwards.
    let cases = [
        ("i32 14, i32 2, i32 32, i32 4, i32 4, i32 1, i1 0, i1 0", [0x2e, 0x2f, 0, 0, 0x3e]),
        ("i32 1, i32 -1, i32 32, i32 4, i32 3, i32 1, i1 1, i1 0", [0, 0x01, 0x11, 0, 0]),
        ("i32 2, i32 0, i32 16, i32 16, i32 2, i32 1, i1 0, i1 1", [0x11_0001, 0, 0x12_0002, 0, 0x13_0003]),
    ];
    let read = "@llvm.genx.GenISA.LSC2DBlockRead.i32";
    let declaration =
        format!("declare i32 {read}(i64, i32, i32, i32, i32, i32, i32, i32, i32, i32, i1, i1, i32)");
    for (shape, wanted) in cases {
        let code = format!(
            "%base = ptrtoint ptr addrspace(1) %in to i64
             %v = call i32 {read}(i64 %base, i32 63, i32 15, i32 63, {shape}, i32 0)
             store i32 %v, ptr addrspace(1) %mine"
        );
        let found = output(&declaration, &code, 16, 16).unwrap();
        assert_eq!(found[..44], wanted.map(|word| format!("{word:08x}")).join(" "), "{shape}");
    }
}
