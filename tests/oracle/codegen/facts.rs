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
