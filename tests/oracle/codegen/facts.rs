//! What the facts save, and the kernels in which the same saving would be wrong.

use attrium_fuzz::load;
use attrium_oracle::interpret::kernel;
use attrium_simulator::launch::{Argument, Launch};

use super::compiled::{clang, compile, run};

/// The vISA of some statements, once it has computed what the interpreter does.
fn checked(statements: &str, flags: &str) -> String {
    let source = format!(
        "#define ID get_local_id(0)
        __attribute__((noinline)) uint at(global uint *p, uint i) {{ return p[i] - p[i + 1]; }}
        kernel void k(global uint *out, global uint *in) {{ {statements} }}"
    );
    let input = Vec::from_iter((0..512).map(|index: i32| index.wrapping_pow(5) ^ 0x5a5a_5a5a));
    let launch = Launch::new("k", vec![Argument::ints(&[0; 512]), Argument::ints(&input)]).with_size(64, 64);
    let ir = clang(&source, "");
    let (text, wanted) = (compile(&ir, flags), kernel::run(&load(&ir).unwrap(), &launch).unwrap());
    assert_eq!(run(&text, &launch).buffers.bytes(0).unwrap(), wanted.bytes(0).unwrap(), "{statements}");
    text
}

fn loads(statements: &str, flags: &str) -> usize {
    checked(statements, flags).matches("lsc_load").count()
}

#[test]
fn neighbours_are_joined_if_their_index_cannot_wrap() {
    let pair = "out[ID] = at(in, 3 * ID);";
    assert_eq!([loads(pair, ""), loads(pair, "--only none")], [1, 2]);
    assert_eq!(loads("out[ID] = in[2 * ID] - in[2 * ID + 1];", ""), 1);
    for apart in [
        "uchar i = ID + 200, j = i + 1; out[ID] = in[i] - in[j];",
        "char i = ID + 100, j = i + 1; out[ID] = (in + 200)[i] - (in + 200)[j];",
        "out[ID] = in[get_local_id(0)] - in[get_local_id(1) + 1];",
        "out[ID] = in[get_local_id(0)] - in[get_group_id(0) + 1];",
        "out[ID] = in[ID ^ 5] - in[(ID & 5) + 1];",
        "uint first = in[2 * ID]; in[2 * ID + 1] = ID; out[ID] = first - in[2 * ID + 1] + in[(ID ^ 64) * 2 + 256];",
    ] {
        assert!(loads(apart, "") >= 2, "{apart}");
    }
}

#[test]
fn a_mask_goes_only_if_it_keeps_every_bit() {
    assert!(!checked("out[ID] = (uint)ID & 1023;", "").contains(" and "));
    for kept in
        ["ID & 31", "ID & 1022", "(int)ID - 9 & 1023", "(ID << 27 & 0xffffffff) >> 20 | ID << 27 >> 32"]
    {
        checked(&format!("out[ID] = {kept};"), "");
    }
}

#[test]
fn neighbours_are_joined_across_what_cannot_touch_them() {
    let through_private = "volatile uint own[2]; own[0] = in[2 * ID]; own[1] = in[2 * ID + 1];
        out[ID] = vload2(0, (uint *)own).x - own[1];";
    assert_eq!([loads(through_private, ""), loads(through_private, "--only none")], [1, 1]);
    let vectors = "uint2 sum = vload2(2 * ID, in) * 3 + vload2(2 * ID + 1, in); vstore2(sum, ID, out);";
    assert_eq!(loads(vectors, ""), 1);
    let overwritten =
        "vstore2(vload2(2 * ID, in), 2 * ID + 1, in); vstore2(vload2(2 * ID + 1, in) + 1, ID, out);";
    assert_eq!(loads(overwritten, ""), 2);
    let copies =
        "vstore2(vload2(2 * ID, in), 2 * ID, out); vstore2(vload2(2 * ID + 1, in), 2 * ID + 1, out);";
    assert_eq!(loads(copies, ""), 2);
}

#[test]
fn a_known_alignment_widens_the_messages_of_a_built_in() {
    let bytes = |start| format!("vstore4(as_uint4(vload16(ID, (global uchar *)in + {start})), ID, out);");
    assert_eq!([loads(&bytes(4), ""), loads(&bytes(4), "--only none"), loads(&bytes(2), "")], [1, 4, 4]);
}

#[test]
fn an_array_in_registers_is_loaded_in_place() {
    let text = checked(
        "typedef struct { uint cells[11]; } row; row own = ((global row *)in)[ID % 32];
        if (ID & 1) own = ((global row *)in)[ID % 7];
        own.cells[ID % 11] = 5; out[ID] = own.cells[in[ID] % 11] + own.cells[10];",
        "",
    );
    assert!(text.lines().any(|line| line.contains("lsc_load") && line.contains("ARRAY")), "{text}");
}

#[test]
fn a_switch_on_a_small_number_keeps_its_large_cases_apart() {
    let cases = "switch (ID * in[0] % 8) { case 1: out[ID] = in[1]; break; case 0x100000002: out[ID] = 7; break; case 5: out[ID + 64] = 9; }";
    checked(cases, "");
}
